"""The pipelines that a cluster holds, and whether an index's own are in working order."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index
from serendex_indexer.pipeline.pipelines import STUB_DESCRIPTION, is_ours
from serendex_indexer.rewriting import needs_digits
from serendex_models.errors import ClusterError


@dataclass(frozen=True)
class Inventory:
    """`calls` has every pipeline, with those that it calls. `stubs` stand in for replaced scorers.

    `unrestored` has the fields in which a scorer of an earlier release restores no decimals.
    """

    calls: dict[str, list[str]] = field(default_factory=dict)
    stubs: frozenset[str] = frozenset()
    unrestored: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def fetch(cls, cluster: Cluster) -> Self:
        # The filter keeps megabytes of tables out of the reply.
        params = {"filter_path": "*.description,**.pipeline.name,*.processors.script.params.numeric"}
        reply = cluster.request("GET", "/_ingest/pipeline", params=params, missing_ok=True) or {}
        return cls(
            {name: list(strings_under(body, "name")) for name, body in reply.items()},
            frozenset(name for name, body in reply.items() if body.get("description") == STUB_DESCRIPTION),
            {name: list(_unrestored(body)) for name, body in reply.items() if is_ours(name)},
        )

    def works(self, name: str) -> bool:
        return name in self.calls and name not in self.stubs

    def reached(self, roots: Collection[str]) -> list[str]:
        """The roots and every pipeline that they call, directly or not, whether or not it exists."""
        found = list(dict.fromkeys(roots))
        for name in found:
            found += [called for called in dict.fromkeys(self.calls.get(name, ())) if called not in found]
        return found


def scoring_faults(cluster: Cluster, indices: Collection[Index]) -> Iterator[str]:
    """Why new documents in these indices would not be scored by the pipeline that their record names."""
    attached = set()
    for index in indices:
        recorded = index.installed and index.installed.final_pipeline
        if recorded and recorded != index.final_pipeline:
            yield f"{index} does not run the model's pipeline, so new documents are not scored by it"
        elif recorded:
            attached.add(recorded)
    try:
        inventory = Inventory.fetch(cluster) if attached else Inventory()
    except ClusterError as error:
        if error.status != 403:  # A user who may not read pipelines can still do the rest.
            raise
        return
    for name in sorted(filter(is_ours, inventory.reached(attached))):
        if name in inventory.stubs:
            yield f"pipeline {name} belongs to a model that has been replaced, and scores nothing"
        elif name not in inventory.calls:
            yield f"pipeline {name} is missing"
    for index in indices:
        scorer = index.installed and index.installed.pipeline
        if names := [
            name for name in inventory.unrestored.get(scorer or "", ()) if needs_digits(index, name)
        ]:
            yield f"pipeline {scorer} takes {names[0]} for a number, and so can spoil its values in {index}"


def require_scoring(cluster: Cluster, index: Index) -> None:
    """Raise ClusterError, with the cure, unless the index's pipeline is attached and whole."""
    if fault := next(scoring_faults(cluster, [index]), None):
        raise ClusterError(f"{fault}; run `serendex install DIR --index {index.name}` again")


def _unrestored(scorer: dict[str, Any]) -> Iterator[str]:
    def leaves(tree: dict[str, Any], parent: str) -> Iterator[str]:
        for key, below in tree.items():
            yield from leaves(below, f"{parent}{key}.") if isinstance(below, dict) else [parent + key]

    for processor in scorer.get("processors", ()):
        yield from leaves(processor.get("script", {}).get("params", {}).get("numeric", {}), "")


def strings_under(tree: Any, key: str) -> Iterator[str]:
    """Every string under this key, at any depth."""
    if isinstance(tree, dict) and isinstance(tree.get(key), str):
        yield tree[key]
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from strings_under(branch, key)
