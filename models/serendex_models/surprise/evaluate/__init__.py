"""Evaluating a surprise model against baselines. Needs the `train` extra."""
