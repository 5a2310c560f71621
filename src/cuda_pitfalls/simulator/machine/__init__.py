"""The simulated GPU. `codes` and `state` are shared with Python; the rest is native code."""
