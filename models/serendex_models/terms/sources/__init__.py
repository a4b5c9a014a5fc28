"""Documents and glossaries, made into training rows."""
