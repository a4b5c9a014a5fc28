"""Whether the documents that an index receives are still like those that its model was trained on."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import has_sequence_numbers, random_query, search
from serendex_indexer.fields import Installation, scored, value_of

HIGH = 0.9
"""A score is a share of the training documents, so one in ten similar documents scores above this."""

# In 264,000 food titles, written in order of title or of category, from 3% to 18% of any 2,000 in a row
# scored high, and up to 36% of any 250. The limits lie outside those.
_LATEST, _MOST_HIGH, _FEWEST_HIGH = 2000, 0.2, 0.02
_BURST, _MOST_HIGH_IN_BURST = 250, 0.5
_STANDARD_ERRORS = 3  # How far past a limit the share must be, so that a small index is not judged by chance.

_COVERAGE_DROP = 0.1  # The latest of those titles were up to 0.07 below the training text's.
_ENOUGH = 20

_NEWEST_FIRST = {"@timestamp": {"order": "desc", "unmapped_type": "date"}}


@dataclass(frozen=True)
class Drift:
    """`Status` describes these."""

    coverage: float | None = None
    recent_coverage: float | None = None
    words_drifted: bool = False
    recent_high_share: float | None = None
    scores_drifted: bool = False


def measure_drift(cluster: Cluster, target: str, indices: Sequence[Index], installed: Installation) -> Drift:
    """From a random sample of the target's scored documents, and the latest ones of its write index."""
    size, newest = min(_LATEST, *(index.largest_page for index in indices)), indices[-1].name
    order = {"_seq_no": "desc"} if has_sequence_numbers(cluster, target) else _NEWEST_FIRST
    in_newest = {"bool": {"filter": [scored(installed), {"term": {"_index": newest}}]}}
    sample = _read(cluster, target, installed, {"size": size, "query": random_query(scored(installed))})
    latest = _read(cluster, target, installed, {"size": size, "query": in_newest, "sort": [order]})

    coverages = [
        [row["coverage"] for row in rows if row["coverage"] is not None] for rows in (sample, latest)
    ]
    overall, recent = (statistics.fmean(values) if values else None for values in coverages)
    floor = (installed.coverage or 0) - _COVERAGE_DROP
    # A text counts once, since a catalogue may repeat a title for each size and colour.
    scores = [
        score for score in {row["digest"]: row["score"] for row in latest}.values() if score is not None
    ]
    return Drift(
        coverage=overall,
        recent_coverage=recent,
        words_drifted=any(
            len(values) >= _ENOUGH and statistics.fmean(values) < floor for values in coverages
        ),
        recent_high_share=_high_share(scores) if scores else None,
        scores_drifted=_excess(scores, _MOST_HIGH) > _STANDARD_ERRORS
        or _excess(scores[:_BURST], _MOST_HIGH_IN_BURST) > _STANDARD_ERRORS
        # A score of 0 says that there was nothing to judge, not that the text is ordinary.
        or _excess([score for score in scores if score], _FEWEST_HIGH) < -_STANDARD_ERRORS,
    )


def _read(
    cluster: Cluster, target: str, installed: Installation, body: dict[str, Any]
) -> list[dict[str, Any]]:
    fields = {name: f"{installed.prefix}.{name}" for name in ("score", "coverage", "digest")}
    reply = search(cluster, target, {**body, "_source": list(fields.values())}, ignore_unavailable=True)
    sources = [hit.get("_source", {}) for hit in reply["hits"]["hits"]]
    return [{name: value_of(source, field) for name, field in fields.items()} for source in sources]


def _high_share(scores: Sequence[float]) -> float:
    return sum(score > HIGH for score in scores) / len(scores)


def _excess(scores: Sequence[float], limit: float) -> float:
    """By how many standard errors the share of high scores exceeds `limit`."""
    if len(scores) < _ENOUGH:
        return 0
    return (_high_share(scores) - limit) / math.sqrt(limit * (1 - limit) / len(scores))
