"""For tests of jobs: reading an index whole, and stepping in between a job and the real engine."""

import json
import re
import time
from dataclasses import dataclass

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.reading import scroll
from serendex_models.errors import ClusterError


def create(cluster, index, *, shards=1, settings=None, **body):
    settings = {"number_of_shards": shards, "number_of_replicas": 0, **(settings or {})}
    cluster.request("PUT", f"/{index}", body={"settings": settings, **body})


def write(cluster, index, *lines):
    """A bulk request that must succeed."""
    body = "".join(json.dumps(line) + "\n" for line in lines).encode()
    answer = cluster.request("POST", f"/{index}/_bulk", body=body)
    assert not answer["errors"], answer


def put(cluster, index, documents, **metadata):
    write(
        cluster,
        index,
        *(line for id, source in documents.items() for line in ({"index": {"_id": id, **metadata}}, source)),
    )


def hits(cluster, index):
    cluster.request("POST", f"/{index}/_refresh")
    return [hit for page in scroll(cluster, index, {"version": True}, page=100) for hit in page]


def contents(cluster, index):
    """The users' own fields, by id."""
    found = hits(cluster, index)
    result = {
        hit["_id"]: {key: value for key, value in hit["_source"].items() if key != "surprise"}
        for hit in found
    }
    assert len(result) == len(found), "an id occurs twice"
    return result


def behind(cluster, name):
    return sorted(cluster.request("GET", f"/{name}/_alias"))


def is_untouched(cluster, index):
    """No document has been scored, and no other index has been made."""
    made = cluster.request("GET", f"/{index}*/_alias", params={"expand_wildcards": "all"})
    return list(made) == [index] and not any("surprise" in hit["_source"] for hit in hits(cluster, index))


@dataclass
class _Intercepted:
    name: str
    send: object


def intercepted(cluster, hook):
    """`hook(request, send)` answers each request, usually with `send(request)`."""
    result = Cluster(
        _Intercepted(cluster.transport.name, lambda request: hook(request, cluster.transport.send))
    )
    result.engine = cluster.engine
    return result


def matches(request, pattern):
    """Against the method, the path and the start of the body."""
    return re.search(
        pattern, f"{request.method} {request.path} {(request.body or b'')[:300].decode(errors='replace')}"
    )


def before(cluster, pattern, action, *, times=1):
    """Runs `action` just before the first requests that match."""
    left = [times]

    def hook(request, send):
        if left[0] and matches(request, pattern):
            left[0] -= 1
            action()
        return send(request)

    return intercepted(cluster, hook)


class KilledError(ClusterError):
    pass


def dying_after(cluster, pattern):
    """As with kill -9: the request that matches arrives, and nothing after it, tidying up included."""
    dead = []

    def hook(request, send):
        if not dead:
            answer = send(request)
            if not matches(request, pattern):
                return answer
            dead.append(True)
        raise KilledError("killed")

    return intercepted(cluster, hook)


def numbered(count):
    return {str(number): {"title": f"chips {number}"} for number in range(count)}


def described(cluster, name):
    """An index's settings, mappings and aliases, without the settings that name the index itself."""
    (about,) = cluster.request("GET", f"/{name}", params={"flat_settings": True}).values()
    for own in ("uuid", "creation_date", "provided_name"):
        del about["settings"][f"index.{own}"]
    return about


def found_ids(cluster, name, query=None, **params):
    """The id of each hit, so that a document which is found twice shows."""
    cluster.request("POST", f"/{name}/_refresh")
    body = {"query": query or {"match_all": {}}, "_source": False, "size": 10_000}
    return sorted(
        hit["_id"]
        for hit in cluster.request("POST", f"/{name}/_search", params=params, body=body)["hits"]["hits"]
    )


def eventually(condition, seconds=60):
    """Wait for another thread or process. The limit is far above what an idle machine needs."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
