"""How the simulator's Python becomes machine code that is kept and loaded, or runs as it is."""
