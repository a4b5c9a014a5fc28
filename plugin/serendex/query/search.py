"""`search`: a boosted full-text search in one call."""

from collections.abc import Sequence
from typing import Any

from serendex.query.bodies import as_list
from serendex.query.boost import boost
from serendex.query.results import Filter, Results, Source, fetch, field_names, paging
from serendex_indexer.cluster.connection import Client, connect
from serendex_indexer.fields import PREFIX
from serendex_indexer.multiplier import STRENGTH


def search(
    client: Client,
    text: str,
    *,
    index: str,
    fields: str | Sequence[str],
    strength: float = STRENGTH,
    size: int = 10,
    offset: int = 0,
    filter: Filter = None,
    source: Source = True,
    prefix: str = PREFIX,
) -> Results:
    """Match `text` in `fields` and lift the surprising hits. Strength 0 is the plain search.

    `text` is words, never query syntax; blank text matches everything. `filter` is a query or a list of them.
    """
    names = field_names(fields)
    query = match(text, as_list(fields)) if text.strip() else {"match_all": {}}
    if filter:
        query = {"bool": {"must": [query], "filter": as_list(filter)}}
    body = boost({"query": query, **paging(size, offset)}, strength=strength, prefix=prefix)
    return fetch(connect(client), index, body, fields=names, source=source, prefix=prefix)


def match(text: str, fields: Sequence[str], *, every_word: bool = False) -> dict[str, Any]:
    # Lenient, so that words do not fail against a number or date among the fields.
    query = {"query": text, "fields": list(fields), "lenient": True}
    return {"multi_match": {**query, "operator": "and"} if every_word else query}
