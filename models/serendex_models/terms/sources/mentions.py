"""Finds where texts name terms."""

from collections.abc import Iterator, Sequence

from serendex_models.terms.words import singulars


class Mentions:
    """Matches whole words, singular or plural."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms: dict[tuple[str, ...], list[int]] = {}
        self._starts: set[tuple[str, ...]] = set()
        for number, term in enumerate(terms):
            parts = singulars(term)
            self._terms.setdefault(parts, []).append(number)
            self._starts.update(parts[:length] for length in range(1, len(parts) + 1))

    def spans(self, parts: tuple[str, ...]) -> Iterator[tuple[int, int, int]]:
        """(term, start, end) for each mention among the singulars of a text."""
        for start in range(len(parts)):
            end = start + 1
            while end <= len(parts) and (span := parts[start:end]) in self._starts:
                for term in self._terms.get(span, ()):
                    yield term, start, end
                end += 1

    def within(self, text: str) -> list[int]:
        return list(dict.fromkeys(term for term, _, _ in self.spans(singulars(text))))
