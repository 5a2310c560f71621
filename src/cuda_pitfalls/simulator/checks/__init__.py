"""Observers of the simulator's events, one per file. They are native code, but for `conflicts`."""
