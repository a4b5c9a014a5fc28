"""The `surprise.*` fields: their mapping, the record of what is installed, and what makes a document stale."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any, Self

from serendex_indexer.connection import Cluster, path
from serendex_models.errors import ClusterError, InputError

PREFIX = "surprise"
FORMAT = 1
META_KEY = "serendex"

PROPERTIES: dict[str, dict[str, Any]] = {
    "score": {"type": "float"},
    "rank": {"type": "rank_feature"},
    "topics": {"type": "rank_features"},
    "model": {"type": "keyword"},
    "coverage": {"type": "float", "index": False},
    "digest": {"type": "integer", "index": False, "doc_values": False},
    "error": {"type": "keyword"},
}

# Added to the digest, so that asking for the vector makes the documents that lack it stale.
_DENSE_SALT = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Installation:
    """What `install` left on an index. It is kept in the mapping's `_meta`, so copies of the index carry it.

    `pipeline` only scores. `final_pipeline` is the one attached to the index: the same, or one that first runs
    `previous_pipeline`, the setting that `install` found. `coverage` is the model's on its training text.
    """

    model: str
    fields: tuple[str, ...]
    prefix: str = PREFIX
    dense: bool = False
    pipeline: str | None = None
    final_pipeline: str | None = None
    previous_pipeline: str | None = None
    coverage: float | None = None

    @property
    def client_side(self) -> bool:
        return self.pipeline is None

    def to_meta(self) -> dict[str, Any]:
        record = {"format": FORMAT, **asdict(self), "fields": list(self.fields)}
        return {key: value for key, value in record.items() if value is not None}

    @classmethod
    def from_mappings(cls, mappings: Mapping[str, Any]) -> Self | None:
        record = mappings.get("_meta", {}).get(META_KEY)
        if not record:
            return None
        if record["format"] > FORMAT:
            raise ClusterError(
                f"the index was set up in format {record['format']}, and this Serendex reads up to {FORMAT}; "
                "upgrade Serendex"
            )
        known = {key: value for key, value in record.items() if key in cls.__dataclass_fields__}
        return cls(**{**known, "fields": tuple(record["fields"])})


def installations(cluster: Cluster, index: str) -> dict[str, Installation]:
    """Each concrete index behind a name that has a model installed."""
    reply = cluster.request("GET", path(index, "_mapping"), params={"filter_path": "*.mappings._meta"})
    found = {name: Installation.from_mappings(reply[name]["mappings"]) for name in sorted(reply)}
    return {name: installed for name, installed in found.items() if installed}


def installation(cluster: Cluster, index: str) -> Installation | None:
    """What is installed on an index; behind an alias or data stream, on the last one by name."""
    found = installations(cluster, index)
    return found[max(found)] if found else None


def not_installed(index: str) -> ClusterError:
    return ClusterError(
        f"no surprise model is installed on {index}; run `serendex install DIR --index {index}`"
    )


def check_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", prefix):
        raise InputError(
            f"{prefix!r} cannot be the prefix; use up to 64 letters, digits, - and _, starting with a letter"
        )
    return prefix


def values_of(node: Any, field: str) -> Iterator[Any]:
    """Every value of a field in a document, whether its path is spelt with dots or objects, or crosses lists.

    The twin of `collect` in source.painless.
    """
    if isinstance(node, list | tuple) and node:
        for item in node:
            yield from values_of(item, field)
    elif not field:
        yield node
    elif isinstance(node, Mapping):
        parts = field.split(".")
        for cut in range(1, len(parts) + 1):
            if (key := ".".join(parts[:cut])) in node:
                yield from values_of(node[key], ".".join(parts[cut:]))
    else:
        # A null or an empty list in place of the parent object clears the field too.
        yield None


def text_of(source: Mapping[str, Any], fields: Sequence[str]) -> str:
    """The text that is scored: the fields' strings, a line each. Numbers and booleans are not words."""
    return "\n".join(
        value for field in fields for value in values_of(source, field) if isinstance(value, str)
    )


def java_hash(text: str) -> int:
    """`String.hashCode()`, the one hash that every Painless context has."""
    import numpy as np  # Searching imports this module, and does not need numpy.

    units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2")
    powers = np.full(len(units), 31, np.uint32)
    powers[:1] = 1
    return _int32(int(units[::-1] @ powers.cumprod(dtype=np.uint32)))


def salt(dense: bool) -> int:
    return _DENSE_SALT if dense else 0


def digest(text: str, topics: Mapping[str, float | None] | None, *, dense: bool) -> int:
    """Ties a score to its text. Topics are counted because a partial update merges old ones with the new."""
    count = sum(weight is not None for weight in (topics or {}).values())
    return _int32(java_hash(text) + count + salt(dense))


def is_current(source: Mapping[str, Any], installed: Installation) -> bool:
    """Neither failed nor out of date, judged here for clusters that forbid scripts."""
    found = source.get(installed.prefix)
    return (
        isinstance(found, Mapping)
        and found.get("model") == installed.model
        and found.get("error") is None
        and isinstance(topics := found.get("topics") or {}, Mapping)
        and found.get("digest") == digest(text_of(source, installed.fields), topics, dense=installed.dense)
    )


def scored(installed: Installation) -> dict[str, Any]:
    """A query for the documents that the installed model has scored, though their text may have changed since."""
    return {"bool": {"filter": [_by_model(installed)], "must_not": [_has_error(installed)]}}


def failed(installed: Installation) -> dict[str, Any]:
    """A query for the documents on which the installed model's pipeline failed."""
    return {"bool": {"filter": [_by_model(installed), _has_error(installed)]}}


def edited(installed: Installation, among: Mapping[str, Any]) -> dict[str, Any]:
    """A query for the documents of `among` whose text changed after scoring. It reads each one's source."""
    params = {"prefix": installed.prefix, "fields": list(installed.fields), "salt": salt(installed.dense)}
    # Of the queries that both engines have, only script_score may read the source.
    script = {"source": painless("source", "stale"), "params": params}
    return {"script_score": {"query": among, "script": script, "min_score": 1}}


def out_of_date(installed: Installation) -> dict[str, Any]:
    """A query for the stale documents: unscored, scored by another model, or edited since. Not the failed."""
    unscored = {"bool": {"must_not": [_by_model(installed)]}}
    return {"bool": {"should": [unscored, edited(installed, scored(installed))]}}


def painless(*names: str) -> str:
    """One script from several .painless files. Functions must come before statements."""
    folder = files("serendex_indexer") / "painless"
    return "\n".join((folder / f"{name}.painless").read_text(encoding="utf-8") for name in names)


def _by_model(installed: Installation) -> dict[str, Any]:
    return {"term": {f"{installed.prefix}.model": installed.model}}


def _has_error(installed: Installation) -> dict[str, Any]:
    return {"exists": {"field": f"{installed.prefix}.error"}}


def _int32(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
