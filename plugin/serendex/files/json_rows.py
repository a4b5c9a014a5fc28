"""JSON Lines, a JSON list, or an object that wraps a list."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import ijson
from more_itertools import take

from serendex.files.input_file import MAX_LINE, Entries, InputFile
from serendex_indexer.exports import documents
from serendex_indexer.rows import Unreadable, exact_float, jsonable

_decode = json.JSONDecoder(parse_float=exact_float, parse_constant=lambda name: jsonable(float(name))).decode
# ijson crashes on 4,300 digits, which may span two pieces, and runs out of memory on very deep lists.
_AS_ZEROS, _LONGEST_RUN = bytes.maketrans(b"123456789[", b"0" * 10), 2000
_PIECE = 1 << 16
_USUAL_LISTS = ("data", "docs", "documents", "items", "products", "records", "results", "rows", "value")


def read_json(file: InputFile) -> Entries:
    first, second, *_ = *take(2, filter(None, (text.strip() for _, text in file.pieces(MAX_LINE)))), "", ""
    has_lines = (second and first.endswith("}")) or not re.search(r"\.json(\.gz)?$", file.path.name, re.I)
    if not first or (has_lines and first[0] != "["):
        return documents(_lines(file))
    items = _Parser(file).run(ijson.items, "item" if first[0] == "[" else _rows_prefix(file))
    return documents((line, jsonable(item)) for line, item in items)


def _lines(file: InputFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        try:
            yield number, _decode(line)
        except (ValueError, RecursionError) as error:
            if line.strip():
                cause = getattr(error, "msg", "too large or too deep")
                yield number, Unreadable(f"line {number}: not JSON ({cause}); put one object on a line", line)


def _rows_prefix(file: InputFile) -> str:
    """Where the rows of a JSON object are, in ijson's terms: in one of its lists, or the object itself."""
    fields: dict[str, set[str]] = defaultdict(set, {".": set()})
    place, with_text = ".", set()
    for count, (_, (prefix, event, _)) in enumerate(_Parser(file).run(ijson.parse)):
        if count and (prefix, event) == ("", "start_map"):  # Several objects follow one another.
            return ""
        if place == "." and event == "start_map" and prefix.endswith(".item"):
            place = prefix.removesuffix(".item")
        elif prefix == place and event == "end_array":
            place = "."
        fields[place].add(prefix.removeprefix(f"{place}.item.").removeprefix("_source."))
        with_text.update([place] if event == "string" else [])
    likely, lists = list(fields), list(fields)[1:]
    parents = {name.split(".")[0] for name in fields["."] if "." in name}
    only_containers = len(parents) > 1 and all(name.split(".")[0] in parents for name in fields["."] if name)
    if only_containers and not lists and not file.settings.rows_in:  # as pandas writes by default
        raise file.error(1, "this may be a table by key or by column; save it as a list, or pass --rows-in .")
    if "hits.hits" in fields["."]:  # a search response, perhaps with no hits
        likely = ["hits.hits"]
    elif lists and not file.columns:
        wraps = "." not in with_text or any(name.split(".")[-1].lower() in _USUAL_LISTS for name in lists)
        likely = lists if wraps else ["."] if with_text == {"."} else likely
    chosen = file.choose("JSON list", fields, likely)
    return "" if chosen == "." else f"{chosen}.item"


class _Parser:
    """Hands ijson a line at a time, because neither its results nor its errors say where they are."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._pieces, self._line = file, file.pieces(_PIECE), 1
        self._escaping = False

    def run(self, parse: Any, *arguments: str) -> Iterator[tuple[int, Any]]:
        try:
            yield from ((self._line, found) for found in parse(self, *arguments, multiple_values=True))
        except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
            cause = str(error).splitlines()[0]
            raise self._file.error(self._line, f"not JSON ({cause}); look for NaN or a stray comma") from None

    def read(self, size: int) -> bytes:
        """ijson scans an unfinished string again on each read, so it gets a long one all at once."""
        pieces, length = [], 0
        for line, piece in self._pieces if size else ():
            self._line = line
            pieces.append(piece)
            if len(piece) < _PIECE - 1 or self._has_quote(piece):  # A byte-order mark shortens a piece.
                break
            if (length := length + len(piece)) > MAX_LINE:
                raise self._file.error(self._line, f"a value has over {MAX_LINE:,} characters; shorten it")
        content = "".join(pieces).encode()
        if b"0" * _LONGEST_RUN in content.translate(_AS_ZEROS):
            raise self._file.error(self._line, f"{_LONGEST_RUN:,} digits or brackets in a row; correct it")
        return content

    def _has_quote(self, piece: str) -> bool:
        """Whether a string starts or ends in this piece of a long line."""
        bare = ("\\" * self._escaping + piece).replace("\\\\", "").replace('\\"', "")
        self._escaping = bare.endswith("\\")
        return '"' in bare or piece[-1] in "\r\n"
