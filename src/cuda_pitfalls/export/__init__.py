"""Runs as programs for nvcc."""
