"""The state of an index: what is scored, what is stale, and whether the model still fits the text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.cluster.indices import Index, find_indices, mapped_fields
from serendex_indexer.cluster.reading import count, random_query, scroll, search
from serendex_indexer.drift import Drift, measure_drift
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.inventory import scoring_faults
from serendex_indexer.reindex.shards import last_write
from serendex_indexer.reindex.state.recovery import has_unfinished_swap
from serendex_indexer.rewriting import find_respelt
from serendex_models.errors import ClusterError

Json = dict[str, Any]

# Finding edited text means reading documents. Past these many, which take about ten seconds, a random
# sample is read.
READ_IN_CLUSTER = 1_000_000
READ_HERE = 100_000

_BINS = 10


@dataclass(frozen=True, kw_only=True)
class Status:
    """What `status` found.

    Attributes:
        installation: What is installed on the index that takes the writes.
        documents: The sum of `current`, `stale` and `failed`.
        current: Documents that the installed model scored from the text that they have now.
        stale: Documents that are unscored, scored by another model, or edited since.
        failed: Documents on which scoring failed.
        estimated: Whether `current` and `stale` rest on a sample.
        histogram: The number of scores in each tenth of the range from 0 to 1.
        errors: The commonest reasons for failure, with their counts.
        coverage: The mean share of a document's words that the model knows.
        recent_coverage: The same for the latest writes.
        recent_high_share: The share of the latest writes that score above 0.9. About 0.1 is expected.
        words_drifted: Whether the model knows far fewer of the words than in training.
        scores_drifted: Whether far more or far fewer of the latest writes score high than expected.
        drifted: Whether either has drifted, so that the model should be trained again.
        problems: What is wrong with the installation, each with its cure.
    """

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
    recent_high_share: float | None
    words_drifted: bool
    scores_drifted: bool
    drifted: bool
    problems: list[str]


def status(client: Client, *, index: str) -> Status:
    """Report how current an index's scores are. Nothing is changed.

    Args:
        client: Your Elasticsearch or OpenSearch client, a URL, or what `connect` returns.
        index: An index, alias, data stream or pattern. Its write index's model is the one to compare with.

    Returns:
        The counts, the spread of the scores, any drift and any problems.

    Raises:
        ClusterError: No model is installed, the index is missing or closed, or the cluster is unavailable.
    """
    cluster = connect(client)
    indices = [one for one in find_indices(cluster, index) if not one.closed]
    if not indices:
        raise ClusterError(f"{index} is closed; open it first")
    installed = next((one.installed for one in reversed(indices) if one.installed), None)
    if installed is None:
        raise fields.not_installed(index)
    problems = list(_problems(cluster, index, indices, installed))
    totals = _totals(cluster, index, indices, installed)
    documents, failed, scored = (totals[key]["doc_count"] for key in ("all", "failed", "scored"))
    if all(_keeps_text(one.mappings, installed) for one in indices):
        edited, estimated = _edited(
            cluster, index, installed, scored, min(one.largest_page for one in indices)
        )
    else:
        edited, estimated = 0, True
        problems.append("_source leaves out the text or the scores, so edited documents cannot be found")
    readable = all(one.keeps_source for one in indices)
    drift = measure_drift(cluster, index, indices, installed) if readable else Drift()
    return Status(
        installation=installed,
        documents=documents,
        current=scored - edited,
        stale=documents - failed - scored + edited,
        failed=failed,
        estimated=estimated,
        histogram=[bucket["doc_count"] for bucket in totals["scored"]["scores"]["buckets"]],
        errors={bucket["key"]: bucket["doc_count"] for bucket in totals["failed"]["errors"]["buckets"]},
        **vars(drift),
        drifted=drift.words_drifted or drift.scores_drifted,
        problems=problems,
    )


def _totals(cluster: Cluster, index: str, indices: Sequence[Index], installed: Installation) -> Json:
    prefix = installed.prefix
    bins = [{"from": step / _BINS, "to": (step + 1) / _BINS} for step in range(_BINS)]
    del bins[-1]["to"]  # A range leaves out its end, and 1 is a score.
    about_scores = {
        "scores": {"range": {"field": f"{prefix}.score", "ranges": bins}},
    }
    error = f"{prefix}.error"
    if any(mapped_fields(one.mappings).get(error, {}).get("type") == "text" for one in indices):
        error += ".keyword"  # It was mapped dynamically, before `install`.
    about_errors = {"errors": {"terms": {"field": error, "size": 3}}}
    aggregations = {
        "all": {"filter": {"match_all": {}}},
        "scored": {"filter": fields.scored(installed), "aggs": about_scores},
        "failed": {"filter": fields.failed(installed), "aggs": about_errors},
    }
    reply = search(cluster, index, {"size": 0, "aggs": aggregations}, ignore_unavailable=True)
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
    body = {"query": query, "_source": fields.source_fields(installed)}
    pages = scroll(cluster, index, body, page=page, ignore_unavailable=True)
    found = sum(not fields.is_current(hit["_source"], installed) for hits in pages for hit in hits)
    return min(scored, round(found / share)), share < 1


def _some(installed: Installation, most: int, scored: int) -> tuple[Json, float]:
    """A query for about `most` of the scored documents, and their share."""
    if scored <= most:
        return fields.scored(installed), 1
    return random_query(fields.scored(installed), share=most / scored), most / scored


def _problems(
    cluster: Cluster, target: str, indices: Sequence[Index], installed: Installation
) -> Iterator[str]:
    cure = f"run `serendex install DIR --index {target}` again"
    writable = [index for index in indices if not index.read_only]
    for index in writable:
        if not index.installed or index.installed.model != installed.model:
            yield f"{index} does not have model {installed.model}; {cure}"
        if index.write_blocked and has_unfinished_swap(cluster, index.name):
            yield (
                f"`reindex --to` has blocked writes to {index}; if that job is no longer running, "
                f"`serendex reindex --index {target}` lifts the block"
            )
    for fault in scoring_faults(cluster, writable):
        yield f"{fault}; {cure}"
    piped = [index for index in writable if index.installed and not index.installed.client_side]
    for index in reversed(piped):
        if found := find_respelt(cluster, index, _latest(cluster, index, READ_HERE // len(piped))):
            document, field, value = found
            yield (
                f"a writer sends decimals to {field} as JSON numbers ({value} in document {document} of "
                f"{index.name}). That field indexes the digits, and the engine rewrites them for a pipeline, "
                'so 1.10 is stored as 1.1; send them as strings ("1.10"), and index those documents again'
            )
            break


def _latest(cluster: Cluster, index: Index, most: int) -> Json:
    """A query for about `most` of the latest documents that went through the pipeline."""
    assert index.installed
    piped: Json = {"exists": {"field": f"{index.installed.prefix}.model"}}
    if (total := count(cluster, index.name, piped)) <= most:
        return piped
    if not index.has_sequence_numbers:
        return random_query(piped, share=most / total)
    recent = {"range": {"_seq_no": {"gte": last_write(cluster, index) - most // index.shards}}}
    return {"bool": {"filter": [piped, recent]}}


def _keeps_text(mappings: Mapping[str, Any], installed: Installation) -> bool:
    source = mappings.get("_source", {})

    def named(field: str, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(field, one) or fnmatchcase(field, f"{one}.*") for one in patterns)

    needed = [*installed.fields, f"{installed.prefix}.digest", f"{installed.prefix}.topics"]
    return bool(source.get("enabled", True)) and all(
        named(field, source.get("includes") or ["*"]) and not named(field, source.get("excludes", []))
        for field in needed
    )
