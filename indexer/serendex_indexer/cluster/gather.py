"""Gathers unlabelled text about terms as the term paper does, with an index in the place of the web."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from more_itertools import chunked

from serendex_indexer.cluster.connection import Cluster, connect, path
from serendex_indexer.cluster.reading import require_complete
from serendex_indexer.fields import text_of
from serendex_models.errors import ClusterError, InputError
from serendex_models.progress import bar, log

MAX_TERMS = 20_000
_ENGLISH = ("what is {}", "{} is", "{} are", "{} means", "{} refers to", "about {}", "meaning of {}")
_JAPANESE = ("{}とは", "{}は", "{}というものは", "{}については", "{}の意味は")
_SEARCHES_PER_REQUEST = 20
_DOCUMENTS_OF_A_TERM = 20
_BEFORE, _PASSAGE = 100, 500


def gather_text(client: Any, terms: Iterable[str], *, index: str, field: str) -> Iterator[str]:
    """Passages of `field` from the documents that say "what is X", "X とは" and the like of each term.

    Such a passage need not describe the term, so it serves as unlabelled text.
    """
    cluster = connect(client)
    wanted = list(dict.fromkeys(filter(None, terms)))
    if len(wanted) > MAX_TERMS:
        raise InputError(
            f"gathering searches once a term, for at most {MAX_TERMS:,}; give a file of text instead"
        )
    seen: set[str] = set()
    found = search_each(cluster, index, (_search(term, field) for term in wanted), doing="gathering text")
    for term, hits in zip(bar("Gathering text", wanted, unit="terms"), found, strict=True):
        for hit in hits:
            passage = _passage(text_of(hit.get("_source", {}), [field]), term)
            if passage and passage not in seen:
                seen.add(passage)
                yield passage
    if not seen:
        raise InputError(
            f"nothing in {field} of {index} explains any term; check the field, or do not gather"
        )
    log.info("Gathered %s passages from %s", f"{len(seen):,}", index)


def search_each(
    cluster: Cluster, index: str, bodies: Iterable[dict[str, Any]], *, doing: str
) -> Iterator[list[dict[str, Any]]]:
    """The hits of each search. They run one at a time, and so add no more load than one user."""
    for some in chunked(bodies, _SEARCHES_PER_REQUEST):
        body = "".join(f"{{}}\n{json.dumps(search)}\n" for search in some).encode()
        answer = cluster.request(
            "POST", path(index, "_msearch"), params={"max_concurrent_searches": 1}, body=body
        )
        for response in answer["responses"]:
            if error := response.get("error"):
                raise ClusterError(
                    f"{doing} failed on {index}: {error.get('reason')}; check the index and the field",
                    status=response.get("status"),
                    kind=error.get("type"),
                )
            require_complete(response, index)
            yield response["hits"]["hits"]


def _search(term: str, field: str) -> dict[str, Any]:
    phrases = [{"match_phrase": {field: form.format(term)}} for form in (*_ENGLISH, *_JAPANESE)]
    return {
        "query": {"bool": {"should": phrases}},
        "size": _DOCUMENTS_OF_A_TERM,
        "_source": [field],
        "track_total_hits": False,
    }


def _passage(text: str, term: str) -> str:
    """The part of a long document where the term is explained, or else first named."""
    if len(text) <= _PASSAGE:
        return text
    name = re.escape(term)
    explained = "|".join(
        form.replace("{}", rf"{name}\s?" if form in _JAPANESE else name) for form in (*_ENGLISH, *_JAPANESE)
    )
    found = re.search(explained, text, re.IGNORECASE) or re.search(name, text, re.IGNORECASE)
    start = max(found.start() - _BEFORE, 0) if found else 0
    return text[start : start + _PASSAGE]
