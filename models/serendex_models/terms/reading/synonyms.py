"""The owner's synonyms, from a glossary or from a file in Solr's format."""

from collections.abc import Iterable, Iterator, Sequence

from serendex_models.errors import InputError
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.tokens import join_keys, lower, phrase_key


class Synonyms:
    """Pairs of what is typed and what it also means. They match in any letter case, singular or plural."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = [
            (key, meant) for typed, meant in pairs if (key := phrase_key(typed)) != phrase_key(meant)
        ]
        self._meanings: dict[str, dict[str, None]] = {}
        for key, meant in self.pairs:
            self._meanings.setdefault(_identity(key.split()), {})[lower(meant)] = None
        self._longest = max(map(len, self._meanings), default=0)

    def within(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The first and last word of each run that has a synonym, and that synonym. Longer runs lead."""
        for first in range(len(keys) if self._meanings else 0):
            runs = []
            for last in range(first, len(keys)):
                if len(run := _identity(keys[first : last + 1])) > self._longest:
                    break
                runs += [(first, last, meant) for meant in self._meanings.get(run, ())]
            yield from sorted(runs, key=lambda run: -run[1])


def parse_solr(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """`couch, sofa` means each as the other, and `ps4 => playstation 4` holds one way."""
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        sides = [
            [
                term
                for part in side.split(",")
                if phrase_key(term := " ".join(part.replace("\0", ",").split()))
            ]
            for side in line.replace("\\,", "\0").split("=>")
        ]
        if len(sides) > 2 or not all(sides):
            raise InputError(
                f"line {number} of the synonyms is not a rule; write `couch, sofa` or `ps4 => playstation 4`"
            )
        yield from ((typed, meant) for typed in sides[0] for meant in sides[-1])


def _identity(keys: Sequence[str]) -> str:
    return join_keys([singular(key) for key in keys] or [""])
