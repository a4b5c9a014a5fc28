"""The reading of typed queries: the script that fits its weights, and its accuracy."""
