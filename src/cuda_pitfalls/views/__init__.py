"""Pictures and HTML. A view reads a result, and runs nothing."""
