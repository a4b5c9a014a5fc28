"""A surprise model, compiled into ingest pipelines."""
