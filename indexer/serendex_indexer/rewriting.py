"""Finding the values that would not survive a pipeline or an update.

Both make the engine parse `_source` and write it again, so a decimal comes back as Java prints a double:
1.10 as 1.1. Numeric fields do not mind. A keyword, a text or a date is indexed from the digits themselves.
"""

import math
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from decimal import ROUND_DOWN, Decimal
from typing import Any, NamedTuple

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, mapped_fields
from serendex_indexer.cluster.reading import count, scroll
from serendex_indexer.fields import Installation, painless
from serendex_indexer.rows import ExactNumber
from serendex_models.errors import ClusterError, InputError

Json = dict[str, Any]

# The types that keep no more of a number than a double does.
_FLOATS = frozenset(
    "half_float float double scaled_float float_range double_range histogram "  # noqa: SIM905
    "aggregate_metric_double dense_vector knn_vector sparse_vector rank_feature rank_features "
    "geo_point geo_shape point shape xy_point xy_shape".split()
)
_VECTORS = ("dense_vector", "knn_vector")  # Long, and they refuse a number past their range.
_INTEGERS = ("byte", "short", "integer", "long", "unsigned_long", "integer_range", "long_range")
_DATES = ("date", "date_nanos", "date_range")
_OBJECTS = ("object", "nested", "passthrough")
# Top-level names that an index takes as fields, and a pipeline takes as its own metadata.
_RESERVED = ("_version_type", "_if_seq_no", "_if_primary_term")
_RESERVED_IN_ELASTICSEARCH = (*_RESERVED, "_type", "_dynamic_templates")

_READ_ALL = 2000  # Up to these many documents, reading them costs less than compiling a script.
_PAGE = 250  # Small, since documents are fetched whole.
_SCAN_SECONDS = 6 * 3600.0  # The first page of a scan comes only when every shard has been read.
# From how many printed characters suspect.painless takes an interest in a decimal. A double that was cut
# from more digits nearly always prints 16 or more.
_ANY, _CUT, _INFINITE, _NONE = 0, 16, 99, -1


class Altered(NamedTuple):
    """A value as it was sent, and as it would be stored: None where the field would be lost."""

    id: str
    field: str
    sent: str
    stored: str | None

    def __str__(self) -> str:
        outcome = f"{self.sent} would become {self.stored}" if self.stored else "a pipeline takes the name"
        return f"{self.field} in document {self.id} ({outcome})"


@dataclass(frozen=True)
class _Interest:
    """The parameters of suspect.painless."""

    lengths: dict[str, int]
    unmapped: int
    reserved: tuple[str, ...] = ()


def refuse_altered(
    cluster: Cluster,
    index: Index,
    among: Mapping[str, Any] | None = None,
    *,
    by_pipeline: bool,
    installed: Installation | None = None,
) -> None:
    """Raise InputError, with the cure, if `find_altered` finds anything."""
    with closing(find_altered(cluster, index, among, by_pipeline=by_pipeline, installed=installed)) as found:
        first = next(found, None)
    if first is None:
        return
    installed = installed or index.installed
    if first.stored is None:
        cure = "rename the field, or install with `client_side`"
    elif rewritten(first.sent, restored=True) != first.sent or (
        by_pipeline and installed and installed.restores_numbers
    ):
        cure = f'have your writers send them as strings ("{first.sent}"), and index those documents again'
    elif installed and installed.client_side:
        cure = "install with a pipeline, which keeps them, or send those documents again through Processor"
    else:
        cure = f"run `serendex install DIR --index {index.name}`, whose pipeline keeps them, and let it score"
    raise InputError(
        f"scoring makes the engine rewrite documents, which would alter values in {index.name}, such as "
        f"{first}. Nothing was changed; {cure}"
    )


def find_altered(
    cluster: Cluster,
    index: Index,
    among: Mapping[str, Any] | None = None,
    *,
    by_pipeline: bool,
    installed: Installation | None = None,
) -> Generator[Altered, None, None]:
    """The first value that rewriting would alter in each document that has one. Nothing is written.

    Args:
        cluster: The connection.
        index: The index, whose mapping decides which differences matter.
        among: A query for the documents that are to be rewritten. None means all.
        by_pipeline: Whether the scoring pipeline rewrites them, or else a partial update.
        installed: The installation whose pipeline that is, if it is not the index's own.
    """
    installed = installed or index.installed
    restores = by_pipeline and installed is not None and installed.restores_numbers
    opensearch = cluster.engine.opensearch
    reserved = (_RESERVED if opensearch else _RESERVED_IN_ELASTICSEARCH) if by_pipeline else ()
    mapped = mapped_fields(index.mappings)
    skips_big_integers = opensearch and not (installed and installed.restores_everywhere)
    interest = _Interest(_lengths(mapped, _shortest_at_risk), unmapped=_ANY, reserved=reserved)
    for hit in _suspects(cluster, index, among, interest):
        source = hit.get("_source", {})
        if name := next((name for name in reserved if name in source), None):
            yield Altered(hit["_id"], name, str(source[name]), None)
            continue
        numbers = list(_numbers(source))
        restored = restores and not (
            skips_big_integers and any(isinstance(number, int) for _, number in numbers)
        )
        for field, number in numbers:
            if isinstance(number, ExactNumber):
                sent, stored = number.text, rewritten(number.text, restored=restored)
                if stored != sent and _matters(sent, stored, _readers(mapped, field)):
                    yield Altered(hit["_id"], field, sent, stored)
                    break


def find_respelt(
    cluster: Cluster, index: Index, among: Mapping[str, Any] | None
) -> tuple[str, str, str] | None:
    """The id, field and value of a decimal in a field that indexes its digits.

    A pipeline is given the parsed number, so a stored 1.1 does not show whether 1.10 was sent.
    """
    mapped = mapped_fields(index.mappings)
    lengths = _lengths(mapped, lambda readers: _ANY if any(map(_reads_digits, readers)) else _NONE)
    with closing(_suspects(cluster, index, among, _Interest(lengths, unmapped=_NONE))) as hits:
        for hit in hits:
            for field, number in _numbers(hit.get("_source", {})):
                if isinstance(number, ExactNumber) and any(map(_reads_digits, _readers(mapped, field))):
                    return hit["_id"], field, number.text
    return None


def needs_digits(index: Index, field: str) -> bool:
    """Whether the index reads a decimal in this field by anything but its value."""
    readers = _readers(mapped_fields(index.mappings), field)
    return any(reader.get("type") not in (*_FLOATS, *_INTEGERS) for reader in readers)


def rewritten(sent: str, *, restored: bool) -> str:
    """A decimal as the engine writes it back; if `restored`, after numbers.painless has run."""
    value = float(sent)
    if not math.isfinite(value):
        return f'"{"-" * (value < 0)}Infinity"'
    shortest, (low, high) = Decimal(repr(value)), (1e-6, 1e16) if restored else (1e-3, 1e7)
    if value == 0 or low <= abs(value) < high:
        return f"{shortest:f}"
    digits, _, exponent = f"{shortest.normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def _lengths(mapped: Mapping[str, Json], length: Callable[[list[Json]], int]) -> dict[str, int]:
    return {name: length(readers) for name in mapped if (readers := _readers(mapped, name))}


def _shortest_at_risk(readers: list[Json]) -> int:
    kinds = {reader.get("type") for reader in readers}
    if kinds.difference(_FLOATS, _INTEGERS):
        return _ANY
    if kinds.difference(_FLOATS):
        return _CUT
    return _INFINITE if kinds.difference(_VECTORS) else _NONE


def _suspects(
    cluster: Cluster, index: Index, among: Mapping[str, Any] | None, interest: _Interest
) -> Generator[Json, None, None]:
    """Hits with their numbers as sent. Where it may, a script in the cluster leaves out the safe ones."""
    query = among or {"match_all": {}}
    if not index.keeps_source:
        return
    # With no query, the count comes from the segments' statistics, and no document is read.
    if cluster.request("GET", path(index.name, "_count"))["count"] > _READ_ALL:
        script = {"source": painless("suspect"), "params": vars(interest)}
        if _allows(cluster, index, script):
            query = {"script_score": {"query": query, "script": script, "min_score": 1}}
    page = min(_PAGE, index.largest_page)
    # A filtered _source would itself be rewritten, so each is fetched whole.
    for hits in scroll(
        cluster,
        index.name,
        {"query": query},
        page=page,
        often_short=True,
        exact_numbers=True,
        timeout=_SCAN_SECONDS,
    ):
        yield from hits


def _allows(cluster: Cluster, index: Index, script: Json) -> bool:
    try:
        count(cluster, index.name, {"script_score": {"query": {"ids": {"values": ["0"]}}, "script": script}})
    except ClusterError as error:
        if error.status != 400:  # 400: the cluster forbids scripts or expensive queries.
            raise
        return False
    return True


def _numbers(node: Any, field: str = "") -> Iterator[tuple[str, ExactNumber | int]]:
    """The decimals of a document, and its integers past 64 bits, each with its dotted path."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _numbers(value, f"{field}.{key}" if field else key)
    elif isinstance(node, list):
        for item in node:
            yield from _numbers(item, field)
    elif isinstance(node, ExactNumber) or (isinstance(node, int) and node.bit_length() > 63):
        yield field, node


def _readers(mapped: Mapping[str, Json], name: str) -> list[Json]:
    """The mappings that index a value at this path: its field, its copies and their multi-fields."""
    while name and name not in mapped:  # Such as a key of a flattened field, or a bound of a range.
        name = name.rpartition(".")[0]
    if not name or mapped[name].get("type", "object") in _OBJECTS:
        return []
    copies = mapped[name].get("copy_to", [])
    targets = [mapped[copy] for copy in ([copies] if isinstance(copies, str) else copies) if copy in mapped]
    return [
        reader for field in (mapped[name], *targets) for reader in (field, *field.get("fields", {}).values())
    ]


def _matters(sent: str, stored: str, readers: list[Json]) -> bool:
    """Whether a reader indexes the other spelling differently. With none, `_source` is the only copy."""
    return any(_differs(sent, stored, reader) for reader in readers) if readers else _loses_digits(sent)


def _reads_digits(reader: Json) -> bool:
    if reader.get("type") in _DATES:  # A pattern such as yyyy.MM reads text. The epoch formats read a value.
        return "." in reader.get("format", "")
    return reader.get("type") not in (*_FLOATS, *_INTEGERS)


def _differs(sent: str, stored: str, reader: Json) -> bool:
    kind = reader.get("type")
    if _reads_digits(reader) or not math.isfinite(float(sent)):
        return True
    if kind in _FLOATS:
        return False
    before, after = Decimal(sent), Decimal(stored)
    if kind in _INTEGERS:
        return int(before) != int(after)
    if "e" in sent.lower():  # As a date it was malformed and ignored, and so has nothing to lose.
        return False
    # A date drops the digits past its resolution, unless it is negative or has more than a nanosecond's.
    if before > 0 and len(sent.partition(".")[2]) <= 9:
        places = 3 * ("epoch_second" in reader.get("format", "")) + 6 * (kind == "date_nanos")
        before, after = (number.scaleb(places).to_integral_value(ROUND_DOWN) for number in (before, after))
    return "E" in stored or before != after


def _loses_digits(sent: str) -> bool:
    """False for any printing of a double, such as 0.10000000000000001, since it is read back the same."""
    value, exact = float(sent), Decimal(sent)
    if not math.isfinite(value):
        return True
    digits = len("".join(map(str, exact.as_tuple().digits)).rstrip("0")) or 1
    return exact not in (Decimal(repr(value)), Decimal(f"{value:.{digits - 1}e}"))
