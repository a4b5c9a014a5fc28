"""JSON Lines, a JSON list of rows, or an object that wraps such a list."""

import json
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import IO, Any

import ijson

from serendex.files.common import MAX_ROW, Reading, Row, jsonable
from serendex_models.errors import InputError

# NaN is how some exporters write an empty cell.
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode


def read_json(reading: Reading) -> Iterator[Row]:
    with reading.open_text() as text:
        place = _place_of_rows(reading, text)
        text.seek(0)
        for number, value in _lines(reading, text) if place is None else _items(reading, text, place):
            if isinstance(value, dict):
                yield value
            else:
                reason = 'the row is not an object; write it like {"title": "..."}'
                reading.broken(number, reason, json.dumps(value))


def _place_of_rows(reading: Reading, text: IO[str]) -> str | None:
    """The rows' prefix, in ijson's terms, or None for a row on each line."""
    starts = list(islice(filter(None, map(str.strip, iter(lambda: text.readline(MAX_ROW), ""))), 2))
    if starts and starts[0].startswith("["):
        return "item"
    if not starts or (len(starts) == 2 and starts[0].endswith("}")) or ".json" not in reading.path.suffixes:
        return None
    text.seek(0)
    keys = []
    try:
        for (prefix, event, value), (_, following, _) in pairwise(ijson.parse(_Feed(text))):
            if (prefix, event) == ("", "map_key"):
                keys.append(value)
            if reading.columns and not reading.lacking(keys):
                break
            if (event, following) == ("start_array", "start_map") and "item" not in prefix.split("."):
                return f"{prefix}.item"
    except ijson.JSONError:
        pass  # Reading the rows meets the same fault, and names its line.
    return ""


def _lines(reading: Reading, text: IO[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(reading.lines(text), 1):
        try:
            yield number, _decode(line)
        except (ValueError, RecursionError) as error:
            if line.strip():
                cause = getattr(error, "msg", "too large or too deep")
                reading.broken(number, f"not JSON ({cause}); put one whole object on each line", line)


def _items(reading: Reading, text: IO[str], prefix: str) -> Iterator[tuple[int, Any]]:
    feed = _Feed(text)
    try:
        for value in ijson.items(feed, prefix, multiple_values=True):
            yield feed.line, jsonable(value)
    except (ijson.JSONError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{reading.path}, line {feed.line}: not JSON ({cause}); mend it there") from None


class _Feed:
    """Hands the parser a line at a time, because its errors do not say where they are."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._ended = True
        self.line = 0

    def read(self, size: int) -> bytes:
        piece = self._text.readline(size)
        if piece:
            self.line += self._ended
            self._ended = piece.endswith("\n")
        return piece.encode()
