"""CuPy code. `api/` stands in for the package, and `runtime.py` gives its calls to the device."""
