"""Runs plans on a real GPU, in a worker process that can be lost without harm."""
