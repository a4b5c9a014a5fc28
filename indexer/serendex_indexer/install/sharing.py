"""Filtered aliases of one index share its one model, so none may replace or remove another's."""

from fnmatch import fnmatchcase

from serendex_indexer.cluster.indices import Index
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.pipelines import made_for
from serendex_models.errors import InputError


def targets_after(index: Index, wanted: Installation) -> tuple[str, ...]:
    """The names that use the index's model once `wanted` is installed."""
    earlier = _targets(index) if index.installed and _same_scores(index.installed, wanted) else set()
    return tuple(sorted(earlier.union(wanted.targets)))


def refuse_takeover(target: str, index: Index, wanted: Installation | None) -> None:
    """Refuse to change (or for None, remove) through a filtered alias a model that another name installed."""
    installed = index.installed
    if installed is None or not _sees_only_a_part(target, index) or _targets(index) == {target}:
        return
    if wanted and _same_scores(installed, wanted):
        return
    others = ", ".join(sorted(_targets(index) - {target})) or "another name"
    verb = "replace" if wanted else "remove"
    raise InputError(
        f"{target} is a filtered alias of {index}, which has model {installed.model} through {others}. "
        f"An index has one model for all its documents; to {verb} it for every alias, name {index.name}"
    )


def _targets(index: Index) -> set[str]:
    installed = index.installed
    if installed is None:
        return set()
    # Format 1 recorded no names, but its pipeline's name has a hash of the last one.
    named = {name for name in (index.name, *index.aliases) if made_for(name, installed.pipeline or "")}
    return set(installed.targets) or named


def _same_scores(one: Installation, other: Installation) -> bool:
    return all(
        getattr(one, key) == getattr(other, key)
        for key in ("model", "fields", "prefix", "dense", "client_side")
    )


def _sees_only_a_part(target: str, index: Index) -> bool:
    def named(name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in target.split(","))

    filtered = ["filter" in alias for name, alias in index.aliases.items() if named(name)]
    return not named(index.name) and bool(filtered) and all(filtered)
