"""How the simulator's Python becomes machine code, and how that code is kept and loaded."""
