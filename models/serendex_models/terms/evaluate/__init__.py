"""Evaluating a terms model against baselines. Needs the `train` extra."""
