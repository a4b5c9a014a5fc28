"""One reading of a typed text, for the search box, the search and a user's own query."""
