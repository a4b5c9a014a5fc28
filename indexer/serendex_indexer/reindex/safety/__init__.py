"""Checks that run before a job changes anything, and refuse an index that the job would harm."""
