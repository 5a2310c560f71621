"""A run beside what it should have computed, and what it cost."""
