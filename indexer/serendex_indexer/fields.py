"""The `surprise.*` fields: their mapping, the record of what is installed, and which documents are stale."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from operator import countOf
from typing import Any, Self

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.order import write_index_last
from serendex_models.errors import ClusterError, InputError
from serendex_models.sampling import refuse_lone_string

PREFIX = "surprise"
FORMAT = 2
META_KEY = "serendex"

PROPERTIES: dict[str, dict[str, Any]] = {
    "score": {"type": "float"},
    "rank": {"type": "rank_feature"},
    "topics": {"type": "rank_features"},
    "model": {"type": "keyword"},
    # With doc values, a query for "1" that names no field would match most documents.
    "coverage": {"type": "float", "index": False, "doc_values": False},
    "digest": {"type": "integer", "index": False, "doc_values": False},
    "error": {"type": "keyword"},
}

# Added to the digest, so that asking for the vector makes the documents that lack it stale.
_DENSE_SALT = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Installation:
    """What `install` left on an index. It is kept in the mapping's `_meta`, so copies carry it.

    `pipeline` only scores. `final_pipeline` is the attached one: the same, or one that first runs
    `previous_pipeline`, the setting that `install` found. `coverage` is the model's on its training text.
    `targets` are the names that `install` was given for this model; format 1 did not record them.
    `rank_features` is false where the index had already mapped `rank` or `topics` as plain numbers.
    `restores_everywhere` is false for an earlier pipeline, which restored no decimal in a field that was then
    numeric, nor on OpenSearch in a document with an integer past 64 bits.
    """

    model: str
    fields: tuple[str, ...]
    prefix: str = PREFIX
    dense: bool = False
    pipeline: str | None = None
    final_pipeline: str | None = None
    previous_pipeline: str | None = None
    coverage: float | None = None
    targets: tuple[str, ...] = ()
    rank_features: bool = True
    restores_everywhere: bool = False
    format: int = FORMAT

    @property
    def client_side(self) -> bool:
        return self.pipeline is None

    @property
    def restores_numbers(self) -> bool:
        """Whether the pipeline writes large and small decimals back in plain digits."""
        return self.format >= 2 and not self.client_side

    def to_meta(self) -> dict[str, Any]:
        record = {**asdict(self), "fields": list(self.fields), "targets": list(self.targets)}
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
        return cls(
            **{**known, "fields": tuple(record["fields"]), "targets": tuple(record.get("targets", ()))}
        )


def installations(cluster: Cluster, index: str) -> dict[str, Installation]:
    """Each concrete index behind a name that has a model installed, with the write index last."""
    wanted = f"*.mappings._meta.{META_KEY},*.aliases.*.is_write_index"
    reply = cluster.request("GET", path(index), params={"filter_path": wanted})
    found = {
        name: Installation.from_mappings(reply[name].get("mappings", {}))
        for name in write_index_last(index, reply)
    }
    return {name: installed for name, installed in found.items() if installed}


def installation(cluster: Cluster, index: str) -> Installation | None:
    """What is installed on an index. Behind an alias or data stream, the write index's comes first."""
    return next(reversed(installations(cluster, index).values()), None)


def not_installed(index: str) -> ClusterError:
    return ClusterError(
        f"no surprise model is installed on {index}; run `serendex install DIR --index {index}`"
    )


def check_names(fields: Sequence[str], prefix: str) -> tuple[str, ...]:
    """The text fields as a tuple, once they and the prefix are known to be usable together."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", prefix):
        raise InputError(
            f"{prefix!r} cannot be the prefix; use up to 64 letters, digits, - and _, starting with a letter"
        )
    refuse_lone_string(fields, "fields")
    names = tuple(fields)
    for name in names:
        if not all(name.split(".")):
            raise InputError(f"{name!r} is not a field name; give one such as title or product.name")
        if name.partition(".")[0] == prefix:
            raise InputError(f"the scores would overwrite the text in {name}; choose another `prefix`")
    return names


def values_of(node: Any, field: str) -> list[Any]:
    """Every value of a field in a document, whether its path is spelt with dots or objects, or crosses lists.

    Empty only where the document does not mention the field. The twin of `collect` in source.painless.
    """
    if isinstance(node, list | tuple) and node:
        return [value for item in node for value in values_of(item, field)]
    if not field:
        return [node]
    if not isinstance(node, Mapping):
        return [None]  # A null or an empty list in place of the parent object clears the field too.
    return [value for key, rest in _spellings(field) if key in node for value in values_of(node[key], rest)]


def value_of(source: Mapping[str, Any], field: str) -> Any:
    """A field as one cell of a row: None, its value, or a list of its values."""
    if "." not in field and isinstance(text := source.get(field), str):
        return text
    values = [value for value in values_of(source, field) if value is not None and value != []]
    return values if len(values) > 1 else next(iter(values), None)


def list_text_fields(cluster: Cluster, index: str) -> str:
    """The index's first few text fields, for the message about a field that it lacks."""
    mapped = cluster.request("GET", path(index, "_field_caps"), params={"fields": "*"})["fields"]
    return ", ".join(sorted(name for name, kinds in mapped.items() if "text" in kinds)[:12]) or "none"


def text_of(source: Mapping[str, Any], fields: Sequence[str]) -> str:
    """The text that is scored: the fields' strings, joined by spaces. Numbers and booleans are not words."""
    if len(fields) == 1 and "." not in fields[0] and isinstance(text := source.get(fields[0]), str):
        return text  # The usual case, at a tenth of the cost.
    values = [value for field in fields for value in values_of(source, field)]
    return " ".join([value for value in values if isinstance(value, str)])


def salt(dense: bool) -> int:
    return _DENSE_SALT if dense else 0


def digests(texts: Sequence[str], objects: Sequence[Mapping[str, Any]], *, dense: bool) -> list[int]:
    """What ties each score to its text. Topics count, as a partial update merges old ones with the new."""
    # Imported here, so that searching does not wait for numpy.
    from serendex_indexer.pipeline.hashing import java_hashes

    return java_hashes(texts, plus=[_count(found.get("topics")) + salt(dense) for found in objects])


def is_current(source: Mapping[str, Any], installed: Installation) -> bool:
    """Neither failed nor out of date, judged here for clusters that forbid scripts."""
    found = source.get(installed.prefix)
    return (
        isinstance(found, Mapping)
        and found.get("model") == installed.model
        and found.get("error") is None
        and text_matches(source, installed)
    )


def text_matches(source: Mapping[str, Any], installed: Installation) -> bool:
    """Whether the document's score, by whichever model, was computed from the text that it has now."""
    found = source.get(installed.prefix)
    if not isinstance(found, Mapping):
        return False
    return [found.get("digest")] == digests(
        [text_of(source, installed.fields)], [found], dense=installed.dense
    )


def source_fields(installed: Installation) -> list[str]:
    """The part of `_source` that `is_current` and `text_matches` read."""
    return [*installed.fields, installed.prefix]


def scored(installed: Installation) -> dict[str, Any]:
    """A query for the documents that the installed model has scored, whether or not edited since."""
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
    folder = files("serendex_indexer.pipeline") / "painless"
    return " ".join((folder / f"{name}.painless").read_text(encoding="utf-8") for name in names)


def _by_model(installed: Installation) -> dict[str, Any]:
    return {"term": {f"{installed.prefix}.model": installed.model}}


def _has_error(installed: Installation) -> dict[str, Any]:
    return {"exists": {"field": f"{installed.prefix}.error"}}


def _count(topics: Any) -> int:
    return len(topics) - countOf(topics.values(), None) if isinstance(topics, dict) else 0


@cache
def _spellings(field: str) -> list[tuple[str, str]]:
    """Each key under which a dotted path can start, with the rest of the path."""
    parts = field.split(".")
    return [(".".join(parts[:cut]), ".".join(parts[cut:])) for cut in range(1, len(parts) + 1)]
