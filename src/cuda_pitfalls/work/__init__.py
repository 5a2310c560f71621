"""What an engine is asked to do, on which card, and what it answers."""
