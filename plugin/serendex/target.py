"""Check the index and fields that a person named, since the engine answers a misspelt field with no hits."""

from collections.abc import Sequence
from dataclasses import dataclass

from serendex.results import field_names
from serendex_indexer.connection import Cluster, path
from serendex_indexer.fields import PREFIX, installation
from serendex_models.errors import InputError

_LISTED_FIELDS = 12


@dataclass(frozen=True)
class Target:
    """What to search. `installed` says whether the index has a surprise model."""

    fields: tuple[str, ...]
    prefix: str
    installed: bool


def resolve(cluster: Cluster, index: str, fields: Sequence[str], show: Sequence[str] = ()) -> Target:
    """With no `fields`, the ones that the installed model scores."""
    installed = installation(cluster, index)
    if not fields and not installed:
        raise InputError(f"name the field of {index} to search, such as --field title")
    searched = tuple(fields or (installed.fields if installed else ()))
    _check_exist(cluster, index, [*field_names(searched), *show])
    return Target(searched, installed.prefix if installed else PREFIX, installed is not None)


def _check_exist(cluster: Cluster, index: str, names: Sequence[str]) -> None:
    def mapped(wanted: Sequence[str]) -> dict[str, dict[str, object]]:
        reply = cluster.request("GET", path(index, "_field_caps"), params={"fields": list(wanted)})
        return dict(reply["fields"])

    found = mapped(names)
    for name in names:
        if name not in found and "*" not in name and not mapped([f"{name}.*"]).get(name):
            texts = sorted(field for field, kinds in mapped(["*"]).items() if "text" in kinds)
            listed = ", ".join(texts[:_LISTED_FIELDS]) or "none"
            raise InputError(f"{index} has no field {name}; its text fields are: {listed}")
