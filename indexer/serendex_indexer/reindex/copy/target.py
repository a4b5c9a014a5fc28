"""The index that a copy fills: making it, keeping it inert meanwhile, and readying it for the swap."""

from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import (
    WRITE_BLOCK,
    Index,
    acknowledged,
    checkpoints,
    describe,
    describe_again,
    describe_all,
    put_settings,
)
from serendex_indexer.cluster.reading import count, refresh
from serendex_indexer.reindex.state.block import MARKER
from serendex_indexer.reindex.state.plan import Plan, discard_plan
from serendex_models.errors import ClusterError

_WHILE_COPYING = {
    # The documents have been through the user's final pipeline, which may not bear running twice.
    "index.final_pipeline": "_none",
    # A tombstone would refuse a document that was deleted and created again, at version 1.
    "index.gc_deletes": "-1",
    WRITE_BLOCK: None,
}
# Lifecycle policies must not roll over or delete an index that is half full.
_NOT_YET = (
    "index.lifecycle.",
    "index.plugins.index_state_management.",
    "index.opendistro.index_state_management.",
)
_ENGINES_OWN = (
    "archived.",
    "index.creation_date",
    "index.history.",
    "index.provided_name",
    "index.remote_store.",
    "index.resize.",
    "index.routing.allocation.initial_recovery.",
    "index.shrink.source.",
    "index.uuid",
    "index.verified_",
    "index.version.",
)


def open_target(cluster: Cluster, name: str, source: Index, to: str) -> tuple[Plan, Index]:
    """Carry on with an earlier copy into `to`, take an empty `to` as the user made it, or make a twin."""
    found = describe_all(cluster, to, missing_ok=True)
    if found and [index.name for index in found] != [to]:
        raise ClusterError(f"{to} is an alias or a data stream; give --to a name that is not in use")
    target = found[0] if found else None
    plan = Plan.find(cluster, source.uuid, to=to)
    if plan and target and plan.target_uuid == target.uuid:
        _require_unused(target)
        plan.name = name
        return plan, target
    if target:
        refresh(cluster, to)
        if count(cluster, to):
            raise ClusterError(f"{to} exists and has documents; give --to a new name, or an empty index")
    twin = target is None or (plan is not None and plan.target_uuid is None)
    plan = Plan(
        name=name,
        source_uuid=source.uuid,
        target=to,
        copied=[-1] * source.shards,
        settings=_portable(source),
        twin=twin,
    )
    if target and not twin:
        _require_fit(source, target)
        plan.settings = held_settings(target)
    else:
        target = _without_aliases(cluster, target or _create_twin(cluster, source, plan))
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


def held_settings(index: Index) -> dict[str, Any]:
    """The index's own values for the settings that a copy into it changes."""
    return {key: index.settings.get(key) for key in _WHILE_COPYING}


def make_inert(cluster: Cluster, target: Index) -> None:
    _change(cluster, describe_again(cluster, target), _WHILE_COPYING)


def follow(cluster: Cluster, source: Index, target: Index) -> None:
    """Give a twin the source's present mappings, after the settings that those may need."""
    _change(cluster, target, _while_copying(source))
    answer = cluster.request("PUT", path(target.name, "_mapping"), body=source.mappings)
    acknowledged(answer, f"the mapping of {target.name}")


def make_live(cluster: Cluster, plan: Plan, source: Index, target: Index, *, was_blocked: bool) -> None:
    settings = plan.settings
    if (
        plan.twin
    ):  # The source's settings may have changed during the copy, and a template may have added some.
        settings = dict.fromkeys([*settings, *_WHILE_COPYING, "index.default_pipeline"]) | _portable(source)
        settings[WRITE_BLOCK] = "true" if was_blocked else None
    _change(cluster, target, settings)


def _change(cluster: Cluster, index: Index, settings: dict[str, Any]) -> None:
    put_settings(
        cluster,
        index.name,
        {key: value for key, value in settings.items() if index.settings.get(key) != value},
    )


def _portable(index: Index) -> dict[str, Any]:
    return {
        key: value
        for key, value in index.settings.items()
        if value is not None and not key.startswith(_ENGINES_OWN)
    }


def _while_copying(source: Index) -> dict[str, Any]:
    settings = _portable(source) | _WHILE_COPYING
    return {
        key: value for key, value in settings.items() if value is not None and not key.startswith(_NOT_YET)
    }


def _create_twin(cluster: Cluster, source: Index, plan: Plan) -> Index:
    plan.save(cluster)  # First, so that a twin is known as one whenever the job dies.
    body = {"settings": _while_copying(source), "mappings": source.mappings}
    try:
        acknowledged(cluster.request("PUT", path(plan.target), body=body), f"the creation of {plan.target}")
    except ClusterError as error:
        if error.status == 400:  # An index that the user now makes by hand is no twin.
            discard_plan(cluster, plan.key)
        raise
    return describe_all(cluster, plan.target)[0]


def _without_aliases(cluster: Cluster, target: Index) -> Index:
    """A template may have put the new index behind an alias, whose searches would find everything twice."""
    if target.aliases:
        actions = [{"remove": {"index": target.name, "alias": alias}} for alias in target.aliases]
        acknowledged(
            cluster.request("POST", "/_aliases", body={"actions": actions}), f"the aliases of {target.name}"
        )
    return target


def _require_unused(target: Index) -> None:
    if aliases := [alias for alias in target.aliases if not alias.startswith(MARKER)]:
        raise ClusterError(
            f"{target.name} is behind the alias {aliases[0]}, so it may be in use; "
            "remove the alias, or give --to another name"
        )


def _require_fit(source: Index, target: Index) -> None:
    _require_unused(target)
    target.require_whole_source()
    if source.installed and not target.installed:
        raise ClusterError(
            f"{target.name} would have no scores; run `serendex install DIR --index {target.name}` first, "
            f"or delete it to have it made like {source.name}"
        )
