"""The last pass: block writes, catch up, verify, and hand every name to the target in one call."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import WRITE_BLOCK, Index, describe_again
from serendex_indexer.cluster.reading import count
from serendex_indexer.cluster.retries import interruption, with_retries
from serendex_indexer.reindex.copy import settings
from serendex_indexer.reindex.copy.mirror import Mirror
from serendex_indexer.reindex.copy.target import prepare_for_swap
from serendex_indexer.reindex.copy.twin import clone
from serendex_indexer.reindex.shards import checkpoints
from serendex_indexer.reindex.state.block import Block, clone_tag
from serendex_indexer.reindex.state.plan import Plan
from serendex_indexer.reindex.state.visibility import HIDDEN, adding_stand_in, hide, is_hidden, stand_in
from serendex_models.errors import ClusterError


def clone_name(name: str, source: Index, to: str) -> str | None:
    """Giving a concrete index's name to an alias deletes the index, so a rollback needs a clone of it."""
    return f"{source.name}-before-{to}" if name == source.name else None


def last_pass(cluster: Cluster, plan: Plan, mirror: Mirror, block: Block) -> int:
    """Leave the source blocked and the target equal to it and ready. Returns the number of documents."""
    block.block_writes(cluster)
    spare = {"settings": {HIDDEN: True}, "aliases": {clone_tag(block.source_uuid): {"is_hidden": True}}}
    with ThreadPoolExecutor(1) as pool:
        cloning = pool.submit(clone, cluster, mirror.source, block.clone, **spare) if block.clone else None
        mirror.catch_up(cluster, at_rest=True)
        prepare_for_swap(cluster, plan, mirror.source, mirror.target, was_blocked=block.was_blocked)
    kept = cloning.result() if cloning else mirror.source
    documents = mirror.verify(cluster)
    if cloning and count(cluster, kept.name) != documents:
        raise interruption(f"the clone {kept.name} is not complete; check the cluster's health and try again")
    if not plan.rollback:
        with_retries(lambda: _rollback_plan(cluster, plan, mirror, kept, block).save(cluster))
    return documents


def swap(cluster: Cluster, source: Index, block: Block) -> None:
    """Aliases keep their filters, routing and write flags."""
    source = describe_again(cluster, source)
    if not source.write_blocked:
        raise interruption(f"the write block on {source.name} was lifted before the swap; run the job again")
    actions: list[dict[str, Any]] = [
        {"remove": {"index": block.target, "alias": block.marker, "must_exist": True}}
    ]
    for alias, about in source.aliases.items():
        if alias == stand_in(source.name):
            actions.append(adding_stand_in(block.target))
        else:
            actions.append({"add": {"index": block.target, "alias": alias, **about}})
    if block.clone:
        # Patterns match an alias too, so the name of a hidden index becomes a hidden alias.
        hidden = {"is_hidden": True} if is_hidden(source) else {}
        actions += [
            {"add": {"index": block.target, "alias": source.name, **hidden}},
            {"remove": {"index": block.clone, "alias": clone_tag(source.uuid)}},
            {"remove_index": {"index": source.name}},
        ]
    elif block.name in source.aliases:
        actions += [{"remove": {"index": source.name, "alias": alias}} for alias in source.aliases]
        hide(cluster, source)
    else:
        raise ClusterError(
            f"the alias {block.name} was moved off {source.name} during the job; nothing was swapped"
        )
    cluster.request("POST", "/_aliases", body={"actions": actions})


def _rollback_plan(cluster: Cluster, plan: Plan, mirror: Mirror, kept: Index, block: Block) -> Plan:
    return replace(
        plan,
        source_uuid=mirror.target.uuid,
        target=kept.name,
        target_uuid=kept.uuid,
        copied=checkpoints(cluster, mirror.target, at_rest=True),
        settings=settings.overridden(kept) | {WRITE_BLOCK: "true" if block.was_blocked else None},
        twin=False,
        rollback=True,
        untouched=checkpoints(cluster, kept, at_rest=True),
    )
