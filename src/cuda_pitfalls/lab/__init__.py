"""What a notebook calls: `lesson(name)`, and the widgets behind it."""
