"""How an index stands: what is scored, what is stale, and whether the model still fits the text."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.cluster.indices import Index, find_indices
from serendex_indexer.cluster.reading import random_query, scroll, search
from serendex_indexer.fields import Installation
from serendex_indexer.install.cleanup import list_pipelines, reached
from serendex_indexer.pipeline.pipelines import is_ours
from serendex_models.errors import ClusterError

Json = dict[str, Any]

# Finding edited text means reading documents. Past these many, a random share stands for all.
READ_IN_CLUSTER = 1_000_000
READ_HERE = 100_000

DRIFT = 0.1
"""How far the share of known words may fall below the training text's."""

_RECENT = 2_000  # Fewer, and one odd batch of a sorted load looks like drift.
_ENOUGH_FOR_DRIFT = 20
_BINS = 10


@dataclass(frozen=True, kw_only=True)
class Status:
    """`current`, `stale` and `failed` add up to `documents`. `histogram` counts scores in ten equal bins."""

    installation: Installation
    documents: int
    current: int
    stale: int
    failed: int
    estimated: bool
    histogram: list[int]
    errors: dict[str, int]
    coverage: float | None
    recent_coverage: float | None
    drifted: bool
    problems: list[str]


def status(client: Client, *, index: str) -> Status:
    """Behind an alias or data stream, documents are judged by the installation of the last index by name."""
    cluster = connect(client)
    indices = find_indices(cluster, index)
    installed = next((one.installed for one in reversed(indices) if one.installed), None)
    if installed is None:
        raise fields.not_installed(index)
    page = min(_RECENT, *(one.largest_page for one in indices))
    problems = list(_problems(cluster, index, indices, installed))
    totals = _totals(cluster, index, installed)
    documents, failed, scored = (totals[key]["doc_count"] for key in ("all", "failed", "scored"))
    if all(_keeps_text(one.mappings, installed) for one in indices):
        edited, estimated = _edited(cluster, index, installed, scored, page)
    else:
        edited, estimated = 0, True
        problems.append("_source leaves out the text or the scores, so edited documents cannot be found")
    overall = _coverages(
        cluster, index, installed, {"size": page, "query": random_query(fields.scored(installed))}
    )
    recent = _coverages(
        cluster,
        indices[-1].name,
        installed,
        {"size": page, "query": fields.scored(installed), "sort": [{"_seq_no": "desc"}]},
    )
    recent_coverage = statistics.fmean(recent) if recent else None
    coverage = statistics.fmean(overall) if overall else None
    shares = [(coverage or 0, len(overall)), (recent_coverage or 0, len(recent))]
    floor = (installed.coverage or 0) - DRIFT
    return Status(
        installation=installed,
        documents=documents,
        current=scored - edited,
        stale=documents - failed - scored + edited,
        failed=failed,
        estimated=estimated,
        histogram=[bucket["doc_count"] for bucket in totals["scored"]["scores"]["buckets"]],
        errors={bucket["key"]: bucket["doc_count"] for bucket in totals["failed"]["errors"]["buckets"]},
        coverage=coverage,
        recent_coverage=recent_coverage,
        drifted=any(count >= _ENOUGH_FOR_DRIFT and share < floor for share, count in shares),
        problems=problems,
    )


def _totals(cluster: Cluster, index: str, installed: Installation) -> Json:
    prefix = installed.prefix
    bins = [{"from": step / _BINS, "to": (step + 1) / _BINS} for step in range(_BINS)]
    del bins[-1]["to"]  # A range leaves out its end, and 1 is a score.
    about_scores = {
        "scores": {"range": {"field": f"{prefix}.score", "ranges": bins}},
    }
    about_errors = {"errors": {"terms": {"field": f"{prefix}.error", "size": 3}}}
    aggregations = {
        "all": {"filter": {"match_all": {}}},
        "scored": {"filter": fields.scored(installed), "aggs": about_scores},
        "failed": {"filter": fields.failed(installed), "aggs": about_errors},
    }
    reply = search(cluster, index, {"size": 0, "aggs": aggregations}, ignore_unavailable=True)
    if "aggregations" not in reply:
        raise ClusterError(f"{index} is closed; open it first")
    totals: Json = reply["aggregations"]
    return totals


def _edited(
    cluster: Cluster, index: str, installed: Installation, scored: int, page: int
) -> tuple[int, bool]:
    """How many scored documents have had their text changed, and whether that is an estimate."""
    if not installed.client_side:
        query, share = _some(installed, READ_IN_CLUSTER, scored)
        body = {"size": 0, "track_total_hits": True, "query": fields.edited(installed, query)}
        try:
            found = search(cluster, index, body, ignore_unavailable=True)["hits"]["total"]["value"]
            return min(scored, round(found / share)), share < 1
        except ClusterError as error:
            if error.status != 400:  # 400: the cluster forbids expensive queries, or scripts in searches.
                raise
    query, share = _some(installed, READ_HERE, scored)
    body = {"query": query, "_source": [*installed.fields, installed.prefix]}
    pages = scroll(cluster, index, body, page=page, ignore_unavailable=True)
    found = sum(not fields.is_current(hit["_source"], installed) for hits in pages for hit in hits)
    return min(scored, round(found / share)), share < 1


def _some(installed: Installation, most: int, scored: int) -> tuple[Json, float]:
    """A query for about `most` of the scored documents, and their share."""
    if scored <= most:
        return fields.scored(installed), 1
    return random_query(fields.scored(installed), share=most / scored), most / scored


def _coverages(cluster: Cluster, index: str, installed: Installation, body: Json) -> list[float]:
    field = f"{installed.prefix}.coverage"
    hits = search(cluster, index, {**body, "_source": [field]}, ignore_unavailable=True)["hits"]["hits"]
    return [value for hit in hits if (value := fields.value_of(hit.get("_source", {}), field)) is not None]


def _problems(
    cluster: Cluster, target: str, indices: Sequence[Index], installed: Installation
) -> Iterator[str]:
    cure = f"run `serendex install DIR --index {target}` again"
    attached = set()
    for index in indices:
        if index.read_only or index.closed:
            continue
        if not index.installed or index.installed.model != installed.model:
            yield f"{index} does not have model {installed.model}; {cure}"
        elif index.installed.final_pipeline not in (None, index.final_pipeline):
            yield f"{index} does not run the model's pipeline, so new documents are not scored by it; {cure}"
        elif index.installed.final_pipeline:
            attached.add(index.installed.final_pipeline)
    try:
        calls = list_pipelines(cluster) if attached else {}
    except ClusterError as error:
        if error.status != 403:  # Someone who may only read the index still gets the counts.
            raise
        return
    called = {name for caller in reached(calls, attached) for name in calls[caller]}
    for name in sorted((attached | called) - calls.keys()):
        if is_ours(name):
            yield f"pipeline {name} is missing; {cure}"


def _keeps_text(mappings: Mapping[str, Any], installed: Installation) -> bool:
    source = mappings.get("_source", {})

    def named(field: str, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(field, one) or fnmatchcase(field, f"{one}.*") for one in patterns)

    needed = [*installed.fields, f"{installed.prefix}.digest", f"{installed.prefix}.topics"]
    return bool(source.get("enabled", True)) and all(
        named(field, source.get("includes") or ["*"]) and not named(field, source.get("excludes", []))
        for field in needed
    )
