"""CUDA C++ programs: a process of its own, whose calls a stub forwards to the device."""
