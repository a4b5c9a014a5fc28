"""What to search: an index, its text fields, and the surprise model that is installed on it."""

import re
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from serendex_indexer.cluster.connection import Client, Cluster, connect, path
from serendex_indexer.fields import PREFIX, Installation, installation, list_text_fields
from serendex_indexer.matching import MappedField, Matcher, searchable_fields
from serendex_models.errors import ClusterError, InputError

Fields = str | Sequence[str] | None

# The engines' default refresh interval, so a cached mapping is no staler than the search's own results.
_CACHE_SECONDS = 1.0
# Fields whose keys can be searched although the mapping does not list them.
_OPEN_TYPES = ("flattened", "flat_object")


@dataclass(frozen=True)
class Target:
    """A search takes one of these as its `index`, and then reads no mapping. `fields` keep their weights."""

    index: str
    fields: tuple[str, ...]
    prefix: str
    installation: Installation | None
    matcher: Matcher

    @property
    def installed(self) -> bool:
        return self.installation is not None

    @property
    def rank_features(self) -> bool:
        """False where dynamic mapping made the surprise fields, which are then plain numbers."""
        return self.installation is None or self.installation.rank_features

    @property
    def scored(self) -> tuple[str, ...]:
        """The fields that the surprise model reads."""
        return self.installation.fields if self.installation else ()


_recent: dict[Hashable, tuple[float, Client, Target]] = {}


def field_names(fields: str | Sequence[str]) -> list[str]:
    """The fields without their weights: `title^2` is `title`."""
    given = [fields] if isinstance(fields, str) else fields
    if not given:
        raise InputError("no text field is named; give one or more in `fields`, such as title")
    for field in given:
        if not re.fullmatch(r"[^^]+(\^\d*\.?\d+)?", field):
            raise InputError(f"{field!r} is not a field; write a name, or one with a weight such as title^2")
    return [field.partition("^")[0] for field in given]


def resolve(
    cluster: Cluster,
    index: str,
    fields: Sequence[str] = (),
    show: Sequence[str] = (),
    prefix: str | None = None,
) -> Target:
    """Read the index's mappings. With no `fields`, the target has those that the installed model scores.

    `fields` and `show` must exist, since the engine answers a misspelt field with no hits.
    """
    installed, mapped = _read_mappings(cluster, index, required=not fields)
    prefix = prefix or (installed.prefix if installed else PREFIX)
    chosen = fields or (installed.fields if installed else ())
    if not chosen:
        raise InputError(f"{index} has no surprise model to take the text fields from; give `fields`")
    # An index that has had no document yet may have no fields of its own.
    if any(known.name.partition(".")[0] != prefix for known in mapped):
        for name in [*(field_names(fields) if fields else ()), *show]:
            if not _exists(name, mapped):
                raise InputError(
                    f"{index} has no field {name}; its text fields are: {list_text_fields(cluster, index)}"
                )
    objects = {known.name for known in mapped if known.type in ("object", "nested")}
    searched = tuple(
        f"{name}.*{caret}{weight}" if name in objects else name + caret + weight
        for name, caret, weight in (given.partition("^") for given in chosen)
    )
    return Target(index, searched, prefix, installed, Matcher.of(searched, mapped))


def locate(client: Client, index: str | Target, fields: Fields, prefix: str | None) -> tuple[Cluster, Target]:
    """The cluster and target that a public function's arguments name.

    A mapping request can go to the master node, so a busy caller makes one a second, not one a search.
    """
    cluster = connect(client)
    if isinstance(index, Target):
        return cluster, index
    if fields is not None:
        field_names(fields)
    given = (fields,) if isinstance(fields, str) else tuple(fields or ())
    # An entry holds on to its client, so no other can take that id meanwhile.
    key, now = (id(client), index, given, prefix), time.monotonic()
    for old, (expires, *_) in _recent.copy().items():
        if expires < now:
            _recent.pop(old, None)
    if cached := _recent.get(key):
        return cluster, cached[2]
    target = resolve(cluster, index, given, prefix=prefix)
    if target.installed:
        _recent[key] = (now + _CACHE_SECONDS, client, target)
    return cluster, target


def _read_mappings(
    cluster: Cluster, index: str, *, required: bool
) -> tuple[Installation | None, list[MappedField]]:
    """Nothing is known of a remote index, or to a user who may search but not read mappings."""
    if ":" in index and not required:
        return None, []
    try:
        reply = cluster.request("GET", path(index, "_mapping"))
    except ClusterError as error:
        if error.status == 403 and not required:
            return None, []
        raise
    mappings = [about["mappings"] for about in reply.values()]
    has_model = any(map(Installation.from_mappings, mappings))
    mapped = dict.fromkeys(known for each in mappings for known in searchable_fields(each))
    return installation(cluster, index) if has_model else None, list(mapped)


def _exists(name: str, mapped: Sequence[MappedField]) -> bool:
    return (
        "*" in name
        or name == "_id"
        or any(
            known.name == name or (known.type in _OPEN_TYPES and name.startswith(f"{known.name}."))
            for known in mapped
        )
    )
