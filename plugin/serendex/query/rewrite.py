"""`rewrite`: add a terms model's reading of the text to a user's own search body."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from serendex.query.bodies import PINNING_QUERIES, SCORING_PARTS, Body, as_list
from serendex.query.editing import Search, edited
from serendex.query.widening import MOST_CLAUSES, widened
from serendex_indexer.matching import Matcher
from serendex_indexer.multiplier import Clause
from serendex_models.errors import InputError

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

_WORD_BY_WORD = ("best_fields", "most_fields", "cross_fields")
_PARTS = {
    **SCORING_PARTS,
    **dict.fromkeys(PINNING_QUERIES, ("organic", "retriever")),
    **dict.fromkeys(("rrf", "linear", "rescorer", "text_similarity_reranker"), ("retrievers", "retriever")),
    "hybrid": ("queries",),
    "standard": ("query",),
}


class _Match(NamedTuple):
    """A `match` or `multi_match` inside a body."""

    clause: Body
    options: Body
    fields: list[str]

    @property
    def text(self) -> str:
        return str(self.options["query"])

    def of(self, text: str) -> Clause:
        """The same query for another text."""
        options = {key: value for key, value in self.options.items() if key not in ("_name", "boost")}
        options["query"] = text
        return {"match": {self.fields[0]: options}} if "match" in self.clause else {"multi_match": options}


def rewrite(body: Search, terms: "Suggester", *, text: str | None = None) -> Search:
    """Add other spellings, corrections and described terms to a search's text. No request is sent.

    Each `match` or `multi_match` of the text keeps its hits and gains others, under its own operator.
    Filters, aggregations and sorts stay as they are.

    Args:
        body: A search body, or an `elasticsearch.dsl` search.
        terms: A terms model.
        text: What the user typed, where the body has other texts too. By default, the one that most of its
            scoring clauses have, and of those the longest.

    Returns:
        A new body or search. One with no such clause comes back as it was.

    Raises:
        InputError: The body is malformed, or `terms` is no terms model.
    """
    check_terms(terms)
    return edited(body, lambda copy: _rewritten(copy, terms, text))


def _rewritten(body: Body, terms: "Suggester", text: str | None) -> Body:
    found = list(_matches(body.get("query") or body.get("retriever")))
    counts = Counter(match.text for match in found if match.text.strip() and text in (None, match.text))
    if not counts:
        return body
    typed = max(counts, key=lambda each: (counts[each], len(each)))
    reading = terms.read(typed)
    own = [match for match in found if match.text == typed]
    for match in own:
        query = widened(
            reading,
            dict(match.clause),
            match.of,
            Matcher(tuple(match.fields)),
            weight=float(match.options.get("boost", 1)),
            clauses=MOST_CLAUSES // len(own),
        )
        match.clause.clear()
        match.clause.update(query)
    return body


def check_terms(terms: Any) -> None:
    if not hasattr(terms, "read"):
        raise InputError("`terms` must be a terms model; open its folder with Suggester.load")


def _matches(query: Body | None) -> Iterator[_Match]:
    """Those that add to the score. A phrase or a prefix is left as its author wrote it."""
    query = (query or {}).get("retriever", query) or {}  # A weighted retriever has a wrapper.
    for kind, settings in query.items():
        if kind == "match":
            for field, options in settings.items():
                yield _Match(
                    query, dict(options) if isinstance(options, Mapping) else {"query": options}, [field]
                )
        elif kind == "multi_match" and settings.get("type", "best_fields") in _WORD_BY_WORD:
            yield _Match(query, settings, as_list(settings.get("fields")) or ["*"])
        for key in _PARTS.get(kind, ()):
            for part in as_list(settings.get(key)):
                yield from _matches(part)
