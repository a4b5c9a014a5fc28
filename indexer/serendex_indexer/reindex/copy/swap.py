"""The last pass: block writes, catch up, verify, and hand every name to the target in one call."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import (
    WRITE_BLOCK,
    Index,
    acknowledged,
    checkpoints,
    describe_again,
    describe_all,
)
from serendex_indexer.cluster.reading import count
from serendex_indexer.cluster.retries import interruption, with_retries
from serendex_indexer.reindex.copy.mirror import Mirror
from serendex_indexer.reindex.copy.target import held_settings, make_live
from serendex_indexer.reindex.state.block import Block
from serendex_indexer.reindex.state.plan import Plan
from serendex_models.errors import ClusterError

_REPLICAS = ("index.number_of_replicas", "index.auto_expand_replicas")


def clone_name(name: str, source: Index, to: str) -> str | None:
    """Giving a concrete index's name to an alias deletes the index, so the way back is a clone of it."""
    return f"{source.name}-before-{to}" if name == source.name else None


def last_pass(cluster: Cluster, plan: Plan, mirror: Mirror, block: Block) -> int:
    """Leave the source blocked and the target equal to it and ready. Returns the number of documents."""
    block.impose(cluster)
    with ThreadPoolExecutor(1) as pool:
        cloning = pool.submit(_clone, cluster, mirror.source, block.clone) if block.clone else None
        mirror.catch_up(cluster, at_rest=True)
        make_live(cluster, plan, mirror.source, mirror.target, was_blocked=block.was_blocked)
    kept = cloning.result() if cloning else mirror.source
    documents = mirror.verify(cluster)
    if cloning and count(cluster, kept.name) != documents:
        raise interruption(f"the clone {kept.name} is not complete; check the cluster's health and try again")
    if not plan.rollback:
        with_retries(lambda: _way_back(cluster, plan, mirror, kept, block).save(cluster))
    return documents


def swap(cluster: Cluster, source: Index, block: Block) -> None:
    """Aliases keep their filters, routing and write flags."""
    source = describe_again(cluster, source)
    if not source.write_blocked:
        raise interruption(
            f"somebody lifted the write block on {source.name} before the swap; run the job again"
        )
    actions: list[dict[str, Any]] = [
        {"remove": {"index": block.target, "alias": block.marker, "must_exist": True}}
    ]
    actions += [
        {"add": {"index": block.target, "alias": alias, **about}} for alias, about in source.aliases.items()
    ]
    if block.clone:
        actions += [
            {"add": {"index": block.target, "alias": source.name}},
            {"remove_index": {"index": source.name}},
        ]
    elif block.name in source.aliases:
        actions += [{"remove": {"index": source.name, "alias": alias}} for alias in source.aliases]
    else:
        raise ClusterError(
            f"the alias {block.name} was moved off {source.name} during the job; nothing was swapped"
        )
    cluster.request("POST", "/_aliases", body={"actions": actions})


def _clone(cluster: Cluster, source: Index, name: str) -> Index:
    settings = {key: source.settings[key] for key in _REPLICAS if key in source.settings}
    answer = cluster.request("POST", path(source.name, "_clone", name), body={"settings": settings})
    acknowledged(answer, f"the clone {name}")
    return describe_all(cluster, name)[0]


def _way_back(cluster: Cluster, plan: Plan, mirror: Mirror, kept: Index, block: Block) -> Plan:
    return replace(
        plan,
        source_uuid=mirror.target.uuid,
        target=kept.name,
        target_uuid=kept.uuid,
        copied=checkpoints(cluster, mirror.target, at_rest=True),
        settings=held_settings(kept) | {WRITE_BLOCK: "true" if block.was_blocked else None},
        twin=False,
        rollback=True,
        untouched=checkpoints(cluster, kept, at_rest=True),
    )
