"""From a learner's text to PTX and cubins, and what the PTX says about the program."""
