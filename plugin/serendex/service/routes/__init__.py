"""The HTTP routes, one module for each part that a service can have."""
