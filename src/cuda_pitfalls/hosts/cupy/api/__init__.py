"""What `import cupy` gives in a simulated run. It needs only NumPy, so a script starts quickly."""
