"""What every lesson is made of: running it, judging a fix, and explaining a cell."""
