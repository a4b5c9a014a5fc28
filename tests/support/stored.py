"""Restoring a pinned installation from tests/stored into a real engine."""

import json
from contextlib import contextmanager
from pathlib import Path

from serendex_indexer.cluster.connection import path

STORED = Path(__file__).parent.parent / "stored"
JOBS = "serendex-jobs"
_AFTER_WRITING = ("index.final_pipeline", "index.blocks.write")


@contextmanager
def restored_installation(cluster, folder="format-1", *, jobs=False):
    """The cluster as a release left it. Yields the pinned file's content.

    `pinned` is an alias of `pinned-2`, which `reindex --to` made from `pinned-1`. `pinned-daily-*` has a
    template, the prefix `odd` and the vector. With `jobs`, the way back to `pinned-1` is on record, and a
    job into `pinned-3` has been killed during its write block.
    """
    pinned = json.loads((STORED / folder / "installation.json").read_text(encoding="utf-8"))
    indices = dict(pinned["indices"])
    records = indices.pop(JOBS, None)
    if not jobs:
        indices.pop("pinned-3", None)
        indices["pinned-2"]["settings"].pop("index.blocks.write", None)
    stores = {
        "_ingest/pipeline": "pipelines",
        "_scripts": "search_templates",
        "_index_template": "index_templates",
    }
    try:
        for place, kind in stores.items():
            for name, body in pinned[kind].items():
                cluster.request("PUT", f"/{place}{path(name)}", body=_for_engine(cluster, body))
        uuids = {about["uuid"]: _restore_index(cluster, name, about) for name, about in indices.items()}
        if jobs:
            _restore_records(cluster, records, uuids)
        yield pinned
    finally:
        for name in cluster.request("GET", "/pinned-*/_alias", params={"expand_wildcards": "all"}):
            cluster.request("DELETE", f"/{name}")
        if jobs:
            cluster.request("DELETE", f"/{JOBS}", missing_ok=True)
        for place, kind in reversed(stores.items()):
            for name in pinned[kind]:
                cluster.request("DELETE", f"/{place}{path(name)}", missing_ok=True)


def _restore_index(cluster, name, about):
    """Each document is written once, in order, so that it gets the sequence number that it had."""
    later = {key: value for key, value in about["settings"].items() if key in _AFTER_WRITING}
    settings = about["settings"] | {"index.final_pipeline": "_none", "index.blocks.write": None}
    body = {"settings": settings, "mappings": about["mappings"], "aliases": about["aliases"]}
    cluster.request("PUT", f"/{name}", body=body)
    lines = [line for id, source in about["documents"].items() for line in ({"index": {"_id": id}}, source)]
    ndjson = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
    assert not cluster.request("POST", f"/{name}/_bulk", params={"refresh": True}, body=ndjson)["errors"]
    cluster.request("PUT", f"/{name}/_settings", body=later)
    return cluster.request("GET", f"/{name}/_settings")[name]["settings"]["index"]["uuid"]


def _restore_records(cluster, records, uuids):
    text = json.dumps(_for_engine(cluster, records["documents"]))
    for old, new in uuids.items():
        text = text.replace(old, new)
    cluster.request("DELETE", f"/{JOBS}", missing_ok=True)
    cluster.request("PUT", f"/{JOBS}", body={key: records[key] for key in ("settings", "mappings")})
    for id, source in json.loads(text).items():
        cluster.request("PUT", path(JOBS, "_doc", id), params={"refresh": True}, body=source)


def _for_engine(cluster, body):
    """Without the settings that only OpenSearch, which wrote the sample, knows."""
    if cluster.engine.opensearch:
        return body
    return json.loads(
        json.dumps(body),
        object_hook=lambda node: {
            key: value for key, value in node.items() if key != "index.replication.type"
        },
    )
