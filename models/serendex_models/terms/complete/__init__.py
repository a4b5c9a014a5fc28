"""Completion and spelling correction."""
