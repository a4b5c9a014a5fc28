"""Accuracy of term suggestion. `python -m benchmarks.terms --help` lists the parts."""
