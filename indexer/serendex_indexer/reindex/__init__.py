"""Jobs that score the documents an index already holds: in place, or into a new index that takes over."""
