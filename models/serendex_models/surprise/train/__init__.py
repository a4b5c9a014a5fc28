"""Training a surprise model. Needs the `train` extra."""
