"""`review`: a local page on which the owner grades the highest documents."""
