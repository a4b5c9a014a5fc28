"""Check the index and fields that a person named, since the engine answers a misspelt field with no hits."""

from collections.abc import Sequence
from dataclasses import dataclass

from serendex.query.results import field_names
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.fields import PREFIX, installation, list_text_fields
from serendex_models.errors import InputError


@dataclass(frozen=True)
class Target:
    """What to search. `scored` are the fields that the index's surprise model reads, if it has one."""

    fields: tuple[str, ...]
    prefix: str
    scored: tuple[str, ...]

    @property
    def installed(self) -> bool:
        return bool(self.scored)


def resolve(cluster: Cluster, index: str, fields: Sequence[str], show: Sequence[str] = ()) -> Target:
    """With no `fields`, the ones that the installed model scores."""
    installed = installation(cluster, index)
    prefix, scored = (installed.prefix, installed.fields) if installed else (PREFIX, ())
    searched = tuple(fields) or scored
    if not searched:
        raise InputError(f"name the field of {index} to search, such as --field title")
    _check_exist(cluster, index, [*field_names(searched), *show])
    return Target(searched, prefix, scored)


def _check_exist(cluster: Cluster, index: str, names: Sequence[str]) -> None:
    # An object is reported only with its children.
    wanted = [*names, *(f"{name}.*" for name in names)]
    found = cluster.request("GET", path(index, "_field_caps"), params={"fields": wanted})["fields"]
    for name in names:
        if name not in found and "*" not in name:
            raise InputError(
                f"{index} has no field {name}; its text fields are: {list_text_fields(cluster, index)}"
            )
