"""What every lesson is made of: knobs, inputs, versions, and running them."""
