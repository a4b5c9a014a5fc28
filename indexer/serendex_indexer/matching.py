"""Queries that match plain words in named fields, for the searches and the stored search template."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Self

from serendex_indexer.multiplier import Clause

# Matching word by word takes a clause for each word and field, and the engines allow as few as 1,024.
_MOST_WORD_CLAUSES, _FIELDS_OF_A_WILDCARD = 128, 30
# Far enough under 1 that no hit with some of the words outscores one with all of them.
_PARTIAL_WEIGHT = 0.001
# The words by which a like document is sought, shared among its fields. On abstracts, 25 found fewer.
_TELLING_WORDS = 100


class MappedField(NamedTuple):
    name: str
    type: str
    nested_in: str | None
    """The path of the innermost `nested` object that holds the field."""


def searchable_fields(
    mappings: Mapping[str, Any], parent: str = "", nested_in: str | None = None
) -> Iterator[MappedField]:
    """Every field of an index's mappings, objects and multi-fields included."""
    for section in ("properties", "fields", "runtime"):
        for key, settings in mappings.get(section, {}).items():
            name, kind = parent + key, settings.get("type", "object")
            yield MappedField(name, kind, nested_in)
            yield from searchable_fields(settings, f"{name}.", name if kind == "nested" else nested_in)


def any_of(queries: Sequence[Clause]) -> Clause:
    """Matches what any of the queries does, with the best of their scores."""
    return queries[0] if len(queries) == 1 else {"dis_max": {"queries": list(queries)}}


@dataclass(frozen=True)
class Matcher:
    """Fields, each with its weight (`title^2`), grouped by the kind of query that reaches them.

    A `multi_match` silently finds nothing inside a `nested` object, or in a `semantic_text` field.
    """

    lexical: tuple[str, ...]
    nested: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    semantic: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, fields: Sequence[str], mapped: Iterable[MappedField]) -> Self:
        nested: dict[str, tuple[str, ...]] = {}
        semantic: dict[str, str] = {}
        types: dict[str, str] = {}
        for known in dict.fromkeys(mapped):
            for given in fields:
                pattern, caret, weight = given.partition("^")
                if known.type in ("object", "nested") or not fnmatchcase(known.name, pattern):
                    continue
                weighted, types[known.name] = known.name + caret + weight, known.type
                if known.type == "semantic_text":
                    semantic[known.name] = weighted
                elif known.nested_in:
                    nested[known.nested_in] = (*nested.get(known.nested_in, ()), weighted)
        # Nested fields stay in this list: another index behind the same alias may map them as plain objects.
        lexical = tuple(given for given in fields if given.partition("^")[0] not in semantic)
        return cls(lexical, nested, tuple(semantic.values()), types)

    @property
    def field_count(self) -> int:
        """Without the mapping, a wildcard counts as many."""
        unknown = 0 if self.types else sum("*" in given for given in self.lexical)
        return max(len(self.types), len(self.lexical) + unknown * _FIELDS_OF_A_WILDCARD, 1)

    def holding(self, word: str) -> Clause:
        """Documents with a word, or all of them if the analyser drops it."""
        return any_of(self._lexical(word, operator="and", zero_terms_query="all"))

    def any_word(self, text: str) -> Clause:
        """Documents with any of the words or, in a semantic field, with a like meaning."""
        by_meaning = [self._by_meaning(given.partition("^")[0], text) for given in self.semantic]
        return any_of([*self._lexical(text), *by_meaning])

    def all_words(self, text: str) -> Clause:
        """Documents with every word, in one field or spread over several, scored as by `any_word`."""
        if not self.lexical:
            return {"match_none": {}}
        if len(self.lexical) == 1 and "*" not in self.lexical[0] and not self.nested:
            return any_of(self._lexical(text, operator="and"))
        ways = self._lexical(text, operator="and", type="cross_fields")
        # cross_fields only joins fields that share an analyser, and not across nested objects.
        if 1 < len(words := text.split()) <= _MOST_WORD_CLAUSES // self.field_count:
            ways.append({"bool": {"filter": list(map(self.holding, words))}})
        return {"bool": {"must": [any_of(self._lexical(text))], "filter": [any_of(ways)]}}

    def all_words_first(self, text: str) -> Clause:
        """The matches of `any_word`, with those of `all_words` ahead of the rest."""
        if not self.lexical:
            return self.any_word(text)
        others = {"bool": {"must": [self.any_word(text)], "boost": _PARTIAL_WEIGHT}}
        return any_of([self.all_words(text), others])

    def phrase(self, text: str) -> Clause:
        """Documents with the words next to each other, in this order."""
        return any_of(self._lexical(text, type="phrase"))

    def like(self, texts: Mapping[str, str]) -> Clause:
        """Documents that share telling words with these texts, field by field."""
        words = max(_TELLING_WORDS // max(len(texts), 1), 1)
        queries = [self._like_field(name, text, words) for name, text in texts.items()]
        return {"bool": {"should": queries}} if queries else {"match_none": {}}

    def _like_field(self, name: str, text: str, words: int) -> Clause:
        if _weight(name, self.semantic):
            return self._by_meaning(name, text)
        common = {"fields": [name], "boost": _weight(name, self.lexical) or 1}
        if self.types.get(name, "text") in ("text", "keyword"):  # more_like_this reads no other type.
            # By default it ignores a word that the text holds only once, which leaves a title none.
            limits = {"min_term_freq": 1, "min_doc_freq": 1, "minimum_should_match": 1}
            query = {"more_like_this": {**common, "like": text, "max_query_terms": words, **limits}}
        else:
            query = {"multi_match": {**common, "query": " ".join(text.split()[:words]), "lenient": True}}
        inside = [_nested(path, query) for path, fields in self.nested.items() if _weight(name, fields)]
        return any_of([query, *inside])

    def _by_meaning(self, name: str, text: str) -> Clause:
        # Not lenient, so that an engine too old to `match` such a field says so.
        return {"match": {name: {"query": text, "boost": _weight(name, self.semantic)}}}

    def _lexical(self, text: str, **options: str) -> list[Clause]:
        def match(fields: Sequence[str]) -> Clause:
            # Lenient, so that words do not fail against a number or date among the fields.
            return {"multi_match": {"query": text, "fields": list(fields), "lenient": True, **options}}

        inside = [_nested(path, match(fields)) for path, fields in self.nested.items()]
        return [match(self.lexical), *inside] if self.lexical else []


def _nested(path: str, query: Clause) -> Clause:
    return {"nested": {"path": path, "query": query, "score_mode": "max", "ignore_unmapped": True}}


def _weight(name: str, fields: Sequence[str]) -> float:
    """The weight that `fields` give to this field, or 0 if they do not name it."""
    parts = (given.partition("^") for given in fields)
    return next((float(weight or 1) for pattern, _, weight in parts if fnmatchcase(name, pattern)), 0)
