"""The index that a copy fills: opening it, keeping it out of use meanwhile, and readying it for the swap."""

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import (
    WRITE_BLOCK,
    Index,
    describe,
    describe_again,
    describe_all,
)
from serendex_indexer.cluster.reading import count, refresh
from serendex_indexer.reindex.copy import settings
from serendex_indexer.reindex.copy.twin import create_twin
from serendex_indexer.reindex.shards import checkpoints
from serendex_indexer.reindex.state.block import TEMPORARY_PREFIX
from serendex_indexer.reindex.state.plan import Plan
from serendex_indexer.reindex.state.visibility import HIDDEN
from serendex_models.errors import ClusterError


def find_target(cluster: Cluster, to: str) -> Index | None:
    found = describe_all(cluster, to, missing_ok=True)
    if found and [index.name for index in found] != [to]:
        raise ClusterError(f"{to} is an alias or a data stream; give `to` a name that is not in use")
    return found[0] if found else None


def open_target(cluster: Cluster, name: str, source: Index, to: str) -> tuple[Plan, Index]:
    """Resume an earlier copy into `to`, take an empty `to` as the user made it, or create a twin."""
    target, plan = find_target(cluster, to), Plan.find(cluster, source.uuid, to=to)
    if plan and target and plan.target_uuid == target.uuid:
        _require_unused(target)
        plan.name = name
        return plan, target
    # A twin whose creation was interrupted may lack a shard, so it is made again.
    if (
        plan
        and target
        and plan.target_uuid is None
        and settings.KEEP_NO_TOMBSTONES in target.settings.items()
    ):
        cluster.request("DELETE", path(to))
        target = None
    plan = Plan(name=name, source_uuid=source.uuid, target=to, copied=[-1] * source.shards, settings={})
    if target:
        _require_fit(cluster, source, target)
        plan.settings = settings.overridden(target)
    else:
        plan.settings, plan.twin = settings.portable(source), True
        plan.save(cluster)  # First, so that a twin is known as one whenever the job dies.
        target = create_twin(cluster, source, to)
    plan.target_uuid = target.uuid
    plan.save(cluster)
    return plan, target


def open_kept(cluster: Cluster, plan: Plan) -> Index:
    """The index that a rollback returns to."""
    kept = describe(cluster, plan.target)
    if kept is None or kept.uuid != plan.target_uuid:
        raise ClusterError(
            f"the old index {plan.target} has been deleted, so there is nothing to roll back to"
        )
    if plan.untouched is not None:
        if checkpoints(cluster, kept, at_rest=True) != plan.untouched:
            raise ClusterError(
                f"the old index {kept.name} has been written to since the swap, and a rollback would discard "
                f"that; merge the two yourself, and move the alias {plan.name}"
            )
        plan.untouched = None
        plan.save(cluster)
    return kept


def prepare_for_copy(cluster: Cluster, target: Index) -> None:
    settings.update(cluster, describe_again(cluster, target), settings.OVERRIDES)


def prepare_for_swap(
    cluster: Cluster, plan: Plan, source: Index, target: Index, *, was_blocked: bool
) -> None:
    wanted = plan.settings
    if plan.twin:  # The source's settings may have changed during the copy.
        wanted = dict.fromkeys([*wanted, *settings.OVERRIDES]) | settings.portable(source)
        wanted[WRITE_BLOCK] = "true" if was_blocked else None
    settings.update(cluster, target, wanted | {HIDDEN: "true"})


def _require_unused(target: Index) -> None:
    if aliases := [alias for alias in target.aliases if not alias.startswith(TEMPORARY_PREFIX)]:
        raise ClusterError(
            f"{target.name} is behind the alias {aliases[0]}, so it may be in use; "
            "remove the alias, or give `to` another name"
        )


def _require_fit(cluster: Cluster, source: Index, target: Index) -> None:
    refresh(cluster, target.name)
    if count(cluster, target.name):
        raise ClusterError(f"{target.name} exists and has documents; give `to` a new name, or an empty index")
    _require_unused(target)
    target.require_whole_source()
    if source.installed and not target.installed:
        raise ClusterError(
            f"{target.name} would have no scores; run `serendex install DIR --index {target.name}` first, "
            f"or delete it to have it made like {source.name}"
        )
