"""The write side of Serendex: connection, fields, pipeline, processor and jobs."""
