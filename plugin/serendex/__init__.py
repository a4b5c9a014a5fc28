"""Surprise-boosted search and term suggestion for Elasticsearch and OpenSearch."""
