"""The demo: both models, trained on real food names and put to work on a real engine."""
