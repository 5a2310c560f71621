"""A launch, step by step: what the stepper shows. The simulator is run again to film it."""
