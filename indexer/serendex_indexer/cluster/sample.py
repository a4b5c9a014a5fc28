"""A fair sample of an index, for training and evaluation."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.cluster.reading import count, has_sequence_numbers, random_query, scroll
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import list_text_fields, value_of
from serendex_models.errors import InputError
from serendex_models.progress import bar

_Draw = tuple[float, str, str, dict[str, Any]]  # random score, id, index, row


def sample(
    client: Client, *, index: str, fields: Sequence[str], size: int, seed: int = 0
) -> list[dict[str, Any]]:
    """Up to `size` documents of those that have any of `fields`, each with the same chance.

    A row holds each field under its dotted name: None, its value, or a list of its values. Sampling runs
    in the cluster, to limit transfer. The same index and seed give the same rows, unless the index keeps no
    sequence numbers.
    """
    if size < 1:
        raise InputError(f"a sample of {size} documents is empty; ask for at least one")
    cluster = connect(client)
    among: dict[str, Any] = {"bool": {"should": [{"exists": {"field": field}} for field in fields]}}
    if not (total := count(cluster, index, among)):  # `exists` cannot see nested or unindexed fields.
        among = {"match_all": {}}
        total = count(cluster, index)
    if not total:
        raise InputError(f"{index} has no documents; load some first, with `serendex load`")
    # Six standard deviations more than `size`, so that a short sample is a one in a billion chance.
    share = min(1.0, (size + 6 * math.sqrt(size) + 20) / total)
    query = random_query(among, share=share, seed=seed if has_sequence_numbers(cluster, index) else None)
    drawn = with_retries(
        lambda: heapq.nlargest(
            size, _draws(cluster, index, query, fields, min(size, total)), key=lambda d: d[:3]
        )
    )
    # In order of id, so that an index that fits the sample gives the same rows however it is sharded.
    rows = [row for *_, row in sorted(drawn, key=lambda draw: draw[1:3])]
    for field in fields:
        if all(row[field] is None for row in rows):
            raise InputError(
                f"none of {len(rows):,} documents from {index} has {field} in its _source; "
                "name the field as the documents spell it, without a sub-field such as .keyword "
                f"(its text fields are: {list_text_fields(cluster, index)})"
            )
    return rows


def _draws(
    cluster: Cluster, index: str, query: Mapping[str, Any], fields: Sequence[str], expected: int
) -> Iterator[_Draw]:
    body = {"query": query, "_source": list(fields), "track_scores": True}
    with bar("Sampling", total=expected, unit="documents") as progress:
        for hits in scroll(cluster, index, body):
            for hit in hits:
                row = {field: value_of(hit.get("_source", {}), field) for field in fields}
                yield hit["_score"], hit["_id"], hit["_index"], row
            progress.update(min(len(hits), max(expected - progress.n, 0)))
