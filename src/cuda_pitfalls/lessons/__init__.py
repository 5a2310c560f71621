"""One file per lesson: its knobs, inputs, reference, question and hints."""
