"""What the tests of the ingest side share."""

import json
from contextlib import suppress
from functools import cache

import pytest

from serendex_indexer.install import uninstall
from serendex_indexer.pipeline.inventory import Inventory
from serendex_indexer.pipeline.pipelines import is_wrapper
from serendex_models.errors import ClusterError
from tests.support.corpus import products, train_offline
from tests.support.jobs import intercepted

ODD = "cappuccino espresso potato chips"
PLAIN = "puppy dog leash collar"


@cache
def private_model(seed):
    """A model whose tables no other test's index keeps alive."""
    titles, groups = products(1500, seed=100 + seed)
    return train_offline(titles, groups=groups, seed=seed)


class Site:
    """One test's corner of the cluster: everything whose name starts with `name`."""

    def __init__(self, cluster, name):
        self.cluster, self.name, self.request = cluster, name, cluster.request
        self.targets = [name]

    def create(self, suffix="", *, settings=None, **body):
        settings = {"number_of_replicas": 0, **(settings or {})}
        self.request("PUT", f"/{self.name}{suffix}", body={"settings": settings, **body})
        self.targets.append(self.name + suffix)
        return self.name + suffix

    def pipeline(self, suffix, *processors):
        body = {"processors": list(processors)}
        self.request("PUT", f"/_ingest/pipeline/{self.name}{suffix}", body=body)
        return self.name + suffix

    def bulk(self, *lines, index=None, **params):
        """A plain bulk request, as curl would send it. Every item must succeed."""
        body = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines).encode()
        reply = self.request(
            "POST", f"/{index or self.name}/_bulk", params={"refresh": True, **params}, body=body
        )
        assert not reply["errors"], [item for item in reply["items"] if "error" in next(iter(item.values()))][
            :3
        ]
        return [next(iter(item.values())) for item in reply["items"]]

    def write(self, *documents, index=None, operation="index", **params):
        """Index the documents under ids 0, 1, ... and return them as stored."""
        lines = [
            line for id, source in enumerate(documents) for line in ({operation: {"_id": str(id)}}, source)
        ]
        return self.stored(self.bulk(*lines, index=index, **params))

    def stored(self, items):
        docs = [{"_index": item["_index"], "_id": item["_id"]} for item in items]
        return [doc["_source"] for doc in self.request("POST", "/_mget", body={"docs": docs})["docs"]]

    def update(self, id, **body):
        return self.stored(self.bulk({"update": {"_id": str(id)}}, body))[0]

    def ids(self, query):
        reply = self.request("POST", f"/{self.name}/_search", body={"query": query, "size": 1000})
        return sorted(hit["_id"] for hit in reply["hits"]["hits"])

    def about(self, index=None):
        """Settings, mappings and aliases."""
        return self.request("GET", f"/{index or self.name}")

    def pipelines_of(self, model):
        """Its scorers and tables: all but the stubs and wrappers that outlive it."""
        inventory = Inventory.fetch(self.cluster)
        return {
            name
            for name in inventory.calls
            if model.id in name and inventory.works(name) and not is_wrapper(name)
        }

    def clear(self):
        self.request("DELETE", f"/_data_stream/{self.name}*", missing_ok=True)
        for index in self.request("GET", f"/{self.name}*/_alias", params={"expand_wildcards": "all"}):
            self.request("DELETE", f"/{index}")
        for kind in ("_index_template", "_component_template", "_template", "_ingest/pipeline"):
            self.request("DELETE", f"/{kind}/{self.name}*", missing_ok=True)
        for target in dict.fromkeys(self.targets):
            with suppress(ClusterError):
                uninstall(self.cluster, index=target)


@pytest.fixture
def site(cluster, index):
    place = Site(cluster, index)
    yield place
    place.clear()


@pytest.fixture
def warnings(caplog, monkeypatch):
    """Serendex's log, which the command line otherwise keeps to itself."""
    monkeypatch.setattr("serendex_models.progress.log.propagate", True)
    return caplog


def frozen(cluster):
    """The cluster, for a call that must change nothing."""

    def hook(request, send):
        assert request.method not in ("PUT", "DELETE") or "scroll" in request.path, request.path
        return send(request)

    return intercepted(cluster, hook)


def without_nulls(found):
    inner = {key: without_nulls(value) if isinstance(value, dict) else value for key, value in found.items()}
    return {key: value for key, value in inner.items() if value not in (None, {})}


def assert_alike(found, expected, note=None):
    """Two `surprise` objects agree: numbers within 1e-3, the rest exactly."""
    assert found.keys() == expected.keys(), (note, found, expected)
    for key, value in expected.items():
        wanted = value if key in ("model", "digest") else pytest.approx(value, abs=1e-3)
        assert found[key] == wanted, (note, key, found, expected)
