"""Judges other people's files. docs/marking.md tells which process may do what."""
