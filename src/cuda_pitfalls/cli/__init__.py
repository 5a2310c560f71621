"""The `cuda-pitfalls` command."""
