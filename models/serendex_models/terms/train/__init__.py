"""Training a terms model. Needs the `train` extra."""
