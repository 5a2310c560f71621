"""What the machine and the checks both read and write."""
