"""Evaluating a surprise model against baselines."""
