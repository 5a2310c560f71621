"""Runs a kernel's PTX on the CPU, warp by warp, while the checks watch."""
