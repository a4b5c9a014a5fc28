"""The official client: unmodified, or for OpenSearch with its headers (never a body) adapted."""

import re

from elastic_transport import Urllib3HttpNode
from elasticsearch import Elasticsearch

from serendex_indexer.cluster.connection import connect

_VENDOR_TYPE = re.compile(r"application/vnd\.elasticsearch\+([\w-]+);\s*compatible-with=\d+")


class _PlainHeaders(Urllib3HttpNode):
    """OpenSearch refuses Elastic's versioned media types, and the client an answer that names no product."""

    def perform_request(self, method, target, body=None, headers=None, **options):
        plain = {name: _VENDOR_TYPE.sub(r"application/\1", value) for name, value in (headers or {}).items()}
        response = super().perform_request(method, target, body=body, headers=plain, **options)
        response.meta.headers = response.meta.headers.copy()
        response.meta.headers["x-elastic-product"] = "Elasticsearch"
        return response


def official_client(url, **options):
    with connect(url) as cluster:
        adapter = {"node_class": _PlainHeaders} if cluster.engine.opensearch else {}
    return Elasticsearch(url, **adapter, **options)
