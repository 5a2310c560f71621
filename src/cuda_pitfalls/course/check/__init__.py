"""Judging a fix: a search for a failing run, and the conditions of a task."""
