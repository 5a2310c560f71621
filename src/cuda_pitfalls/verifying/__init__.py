"""Proves that a lesson is sound. The course's own tests use it too."""
