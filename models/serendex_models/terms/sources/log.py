"""A query log, reduced to the queries that are safe to show to everyone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from serendex_models.errors import InputError
from serendex_models.numerals import as_json
from serendex_models.progress import log
from serendex_models.sampling import is_missing
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.words import clean

MIN_SEARCHES = 5
"""A query typed less often may be one person's."""

_MOST_QUERIES, _LONGEST_QUERY = 100_000, 100
_CLICKS_KEPT, _CLICKS_COUNTED = 3, 50
_CONTACT = re.compile(r"\w@[\w-]+\.\w|://\w|(?<![\w.])(?:\d[-.()/ ]{0,2}){9,}")
_PRIVATE = re.compile(r"@|www\.|\d{6}|^[\W\d]*$")
_STREET = re.compile(
    r"\b\d+[a-z]?,? (?:\S+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|drive|dr|court|way)\b"
    r"|\bp\.? ?o\.? box \d|(?:strasse|straße|str\.|weg|straat) \d|\b\d+,? (?:rue|avenue) "
)


class Query(NamedTuple):
    text: str
    searches: float
    clicked: list[str]
    """The texts that were clicked most."""


def is_contact(text: str) -> bool:
    """Whether it holds an e-mail address, a URL, or a number as long as a telephone's or a card's."""
    return _CONTACT.search(text) is not None


def may_be_street_address(text: str) -> bool:
    """So may "500 gb hard drive", which only the documents can tell."""
    return _STREET.search(text) is not None


def read_log(rows: Iterable[str | Sequence[Any] | None]) -> list[Query]:
    """The commonest first. A row is a query, or a query with its count and perhaps the text clicked."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    clicks: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        cells: list[Any] = list(row) if isinstance(row, list | tuple) else [row]
        query, count, clicked = [*cells, None, None, None][:3]
        text = "" if is_missing(query) else " ".join(clean(str(query)).lower().split())
        if (
            len(text) > _LONGEST_QUERY
            or is_contact(text)
            or _PRIVATE.search(text)
            or not (key := phrase_key(text))
        ):
            continue
        spellings[key][text] += (searches := _searches(count))
        clicked = clean(clicked).strip() if isinstance(clicked, str) else ""
        if (
            clicked
            and not is_contact(clicked)
            and (len(clicks[key]) < _CLICKS_COUNTED or clicked in clicks[key])
        ):
            clicks[key][clicked] += searches
    queries = [
        Query(
            some.most_common(1)[0][0],
            some.total(),
            [text for text, _ in clicks[key].most_common(_CLICKS_KEPT)],
        )
        for key, some in spellings.items()
        if some.total() >= MIN_SEARCHES
    ]
    if spellings and not queries:
        log.warning(
            "No query of the log was typed %d times, so none is used; give their counts", MIN_SEARCHES
        )
    return sorted(queries, key=lambda query: -query.searches)[:_MOST_QUERIES]


def _searches(count: Any) -> int:
    if is_missing(count) or count == "":
        return 1
    try:
        # A count is whole, so of the two readings of 1.234 the larger is meant.
        readings = as_json(count).values() if isinstance(count, str) else [count]
        return max(int(max(map(float, readings))), 0)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"a count in the log is {str(count)[:40]!r}; give each query's count as a number"
        ) from None
