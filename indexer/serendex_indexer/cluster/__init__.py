"""Talking to a cluster: connection, retries, reading, bulk writes and a local engine."""
