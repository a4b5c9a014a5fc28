"""Rows from the files that people bring."""
