"""`install` and `uninstall`: check everything, plan, and make the changes in an order that is safe to stop.

Pipelines are stored before anything names them, fields are mapped before anything writes them, and a pipeline
is retired only when nothing names it and the writes that chose it have ended.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from serendex_indexer.cluster.connection import Client, Cluster, connect, path
from serendex_indexer.cluster.indices import Index, find_indices
from serendex_indexer.cluster.retries import is_transient
from serendex_indexer.fields import PREFIX, Installation, not_installed
from serendex_indexer.install import search_template, trial
from serendex_indexer.install.change import Change, carry_out
from serendex_indexer.install.cleanup import discard, may_have_snapshots, remove_version_pipeline, retire
from serendex_indexer.install.indices import IndexPlace
from serendex_indexer.install.mapping import (
    Json,
    fields_for,
    has_rank_features,
    refuse_clash,
    refuse_overflow,
    refuse_unsupported,
)
from serendex_indexer.install.sharing import refuse_takeover
from serendex_indexer.install.templates import Template, find_templates
from serendex_indexer.pipeline import versions
from serendex_indexer.pipeline.compilation import compile_scorer
from serendex_indexer.pipeline.inventory import Inventory, scoring_faults
from serendex_indexer.pipeline.pipelines import ScoringPipeline, is_ours, made_for
from serendex_indexer.processor import Processor
from serendex_indexer.reindex.state.recovery import recover
from serendex_models.errors import ClusterError
from serendex_models.progress import log
from serendex_models.surprise.model import SurpriseModel

Place = IndexPlace | Template


@dataclass(frozen=True)
class Outcome:
    """What `install` or `uninstall` did.

    Attributes:
        changes: A description of each change that was made, or that a dry run would make.
        tried: On how many of the index's documents the pipeline was compared with Python.
        skipped: The closed and read-only indices, which were left as they are.
    """

    changes: list[str]
    tried: int = 0
    skipped: tuple[str, ...] = ()


def install(
    client: Client,
    model: SurpriseModel,
    *,
    index: str,
    fields: Sequence[str] | None = None,
    prefix: str = PREFIX,
    dense: bool = False,
    client_side: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Score every document written to an index from now on. `reindex` scores those already there.

    Args:
        client: Your Elasticsearch or OpenSearch client, a URL, or what `connect` returns.
        model: The model to score with.
        index: An existing index, alias, data stream or pattern.
        fields: The text fields, where they differ from the model's.
        prefix: The object that holds the scores.
        dense: Whether to add the whole mixture vector, for kNN.
        client_side: Whether to map the fields and attach no pipeline. Writers then use `Processor`.
        dry_run: Whether to run every check and change nothing.

    Returns:
        The changes. A repeat of a finished run has none.

    Raises:
        InputError: The prefix is taken, a text field is lacking, the index cannot take the fields, the
            pipeline would alter its values, or a filtered alias would replace another's model. Nothing was
            changed.
        ModelError: The model is too large for pipelines.
        ClusterError: The cluster refused a step, or another install interfered. Run it again.
    """
    cluster = connect(client)
    processor = Processor(model, fields=fields, prefix=prefix, dense=dense)
    wanted = Installation(
        model=model.id,
        fields=processor.fields,
        prefix=prefix,
        dense=dense,
        coverage=model.coverage,
        targets=(index,),
        pipeline=None if client_side else "pending",  # `_plan` gives the name.
        restores_everywhere=True,
    )
    if not dry_run:
        recover(cluster)
    indices = find_indices(cluster, index)
    changeable = _changeable(index, indices)
    places = _places(cluster, index, indices, changeable)
    properties = fields_for(cluster, vector_size=model.topic_count if dense else None)
    for one in changeable:
        refuse_takeover(index, one, wanted)
    for place in places:
        refuse_clash(str(place), place.mappings, prefix, properties)
        refuse_overflow(str(place), place.mappings, place.settings, prefix, properties)
        refuse_unsupported(cluster, str(place), place.mappings, place.settings, prefix, properties)
    sources = trial.sample(cluster, index, indices, wanted)
    trial.check_documents(index, indices, sources, wanted)
    scorer, tried = None, 0
    if not client_side:
        trial.check_values(cluster, changeable, wanted)
        scorer = compile_scorer(model, wanted, target=index)
        scorer = scorer.for_opensearch() if cluster.engine.opensearch else scorer
        tried = trial.try_scorer(cluster, scorer, processor, sources)
    _warn(changeable, wanted)

    # A client-side install must work where the pipeline API is forbidden too.
    stored = Inventory.fetch(cluster) if scorer or _named_by(places) else Inventory()
    needed, switches = _plan(places, wanted, properties, scorer, stored)
    try:
        done = carry_out(cluster, _storing(needed, stored) + switches, dry_run)
    except ClusterError as error:
        # After a passing failure the step may yet take effect, and the next run carries on from it.
        if error.status and not is_transient(error.status, error.kind):
            discard(cluster, needed.keys() - stored.calls.keys(), stored)
        raise
    if needed and not dry_run:
        # Another install may have retired a pipeline in the moment before this one attached it.
        done += carry_out(cluster, _storing(needed, Inventory.fetch(cluster)), dry_run)
    template = search_template.template(
        wanted.fields, prefix=prefix, mappings=[one.mappings for one in indices]
    )
    done += _store_search_template(cluster, index, template, dry_run)
    old = _ours(index, places, stored)
    done += retire(cluster, old, needed=needed, switched=places, leave_stubs=True, dry_run=dry_run)
    if not dry_run:
        _confirm(cluster, index, changeable, wanted)
    return Outcome(done, tried, _skipped(indices))


def uninstall(client: Client, *, index: str, dry_run: bool = False) -> Outcome:
    """Stop scoring, and restore the settings and templates that `install` found. Fields and scores stay.

    Args:
        client: Your Elasticsearch or OpenSearch client, a URL, or what `connect` returns.
        index: The name that `install` was given. The index may have been deleted since.
        dry_run: Whether to list the changes and make none.

    Returns:
        The changes, and the indices that were skipped.

    Raises:
        InputError: `index` is a filtered alias, and another name uses the model too.
        ClusterError: No model is installed, or the cluster refused a step.
    """
    cluster = connect(client)
    if not dry_run:
        recover(cluster)
    try:
        indices = find_indices(cluster, index)
    except ClusterError as error:
        # A deleted index leaves its pipelines behind.
        if error.status != 404 or not _ours(index, [], Inventory.fetch(cluster)):
            raise
        indices = []
    changeable = _changeable(index, indices)
    for one in changeable:
        refuse_takeover(index, one, None)
    places = _places(cluster, index, indices, changeable)
    places = [place for place in places if place.installed or _named_by([place])]
    stored = Inventory.fetch(cluster) if _named_by(places) or not places else Inventory()
    old = _ours(index, places, stored)
    if not (places or old):
        raise not_installed(index)
    plan = [change for place in places for change in place.uninstalling(_previous(place, stored))]
    done = _store_search_template(cluster, index, None, dry_run)
    done += remove_version_pipeline(cluster, old, dry_run)
    done += carry_out(cluster, plan, dry_run)
    leave_stubs = bool(old) and may_have_snapshots(cluster)
    done += retire(cluster, old, needed=(), switched=places, leave_stubs=leave_stubs, dry_run=dry_run)
    return Outcome(done, skipped=_skipped(indices))


def _changeable(target: str, indices: Sequence[Index]) -> list[IndexPlace]:
    """The indices that are neither closed nor read-only. The others are named in a warning."""
    closed = [index.name for index in indices if index.closed]
    fixed = [index.name for index in indices if index.read_only and not index.closed]
    if indices and len(closed) + len(fixed) == len(indices):
        raise ClusterError(
            f"{target} is closed; open it first"
            if closed
            else f"{target} is read-only; lift its index.blocks setting first"
        )
    if closed:
        log.warning("Closed, and so left as they are: %s. Open them and run this again.", ", ".join(closed))
    if fixed:
        log.warning("Read-only, and so left as they are: %s", ", ".join(fixed))
    return [IndexPlace(**vars(index)) for index in indices if index.name not in {*closed, *fixed}]


def _skipped(indices: Sequence[Index]) -> tuple[str, ...]:
    return tuple(index.name for index in indices if index.closed or index.read_only)


def _places(
    cluster: Cluster, target: str, indices: Sequence[Index], changeable: Sequence[IndexPlace]
) -> list[Place]:
    """Templates first, so that an index made meanwhile already has the change."""
    return [*find_templates(cluster, target, indices), *changeable]


def _warn(indices: Sequence[Index], new: Installation) -> None:
    """An option forgotten while installing a new model would otherwise change the index in silence."""
    if old := indices[-1].installed:
        for option in ("fields", "prefix", "dense", "client_side"):
            before, after = (_spelt(getattr(installed, option)) for installed in (old, new))
            if before != after:
                log.warning("`%s` changes from %s to %s.", option, before, after)
    if plain := [index.name for index in indices if not has_rank_features(index.mappings, new.prefix)]:
        log.warning(
            "%s mapped %s.rank and %s.topics as plain numbers when the documents came, so `rank_feature` "
            "queries do not work there. To have them, install on the next index before you fill it.",
            *(", ".join(plain), new.prefix, new.prefix),
        )


def _spelt(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple) else str(value)


def _plan(
    places: Sequence[Place],
    wanted: Installation,
    properties: dict[str, Json],
    scorer: ScoringPipeline | None,
    stored: Inventory,
) -> tuple[dict[str, Json], list[Change]]:
    """The pipelines that the places need, and the changes that switch the places to them."""
    # The scorer goes first: it marks its tables as in use, and leads to them if this run is killed.
    needed = {scorer.name: scorer.body, **scorer.tables, versions.NAME: versions.BODY} if scorer else {}
    switches = []
    for place in places:
        previous = _previous(place, stored)
        installed = replace(wanted, previous_pipeline=previous)
        if scorer:
            final = scorer.name
            if previous and previous != "_none":
                final, needed[final] = scorer.after(previous)
            installed = replace(installed, pipeline=scorer.name, final_pipeline=final)
        switches += place.installing(installed, properties)
    return needed, switches


def _storing(needed: dict[str, Json], stored: Inventory) -> list[Change]:
    return [
        Change(f"store pipeline {name}", "PUT", path("_ingest", "pipeline", name), body)
        for name, body in needed.items()
        if not stored.works(name)
    ]


def _confirm(cluster: Cluster, target: str, changed: Sequence[Index], wanted: Installation) -> None:
    """Two installs at once refuse no write, but may leave a mix of the two. The later one then says so."""
    names = {index.name for index in changed}
    indices = [index for index in find_indices(cluster, target) if index.name in names]
    faults = [
        f"{index} does not have model {wanted.model}"
        for index in indices
        if not index.installed or index.installed.model != wanted.model
    ]
    if fault := next(iter(faults or scoring_faults(cluster, indices)), None):
        raise ClusterError(f"something else changed {target} during this install: {fault}; run it again")


def _previous(place: Place, stored: Inventory) -> str | None:
    """The final pipeline that the place has apart from ours."""
    if not is_ours(place.final_pipeline):
        return place.final_pipeline
    if place.installed:
        return place.installed.previous_pipeline
    # Someone's own update of `_meta` has wiped the record, but a wrapper still names what it wraps.
    return next((name for name in stored.calls.get(str(place.final_pipeline), []) if not is_ours(name)), None)


def _named_by(places: Sequence[Place]) -> set[str]:
    names = [place.final_pipeline for place in places]
    names += [place.installed.final_pipeline for place in places if place.installed]
    return {name for name in names if name and is_ours(name)}


def _ours(target: str, places: Sequence[Place], stored: Inventory) -> set[str]:
    """The pipelines of earlier installs on the target, finished or not, and under its other names."""
    names = {target, *(name for place in places if place.installed for name in place.installed.targets)}
    return _named_by(places) | {one for one in stored.calls if any(made_for(name, one) for name in names)}


def _store_search_template(cluster: Cluster, target: str, body: Json | None, dry_run: bool) -> list[str]:
    """Store the template, or with no body remove it. Scoring works without it, so a refusal warns."""
    name = search_template.template_id(target)
    place = path("_scripts", name)
    try:
        found = cluster.request("GET", place, missing_ok=True)
        if (found and found["script"]["source"]) == (body and body["script"]["source"]):
            return []
        verb, method = ("store", "PUT") if body else ("remove", "DELETE")
        return carry_out(cluster, [Change(f"{verb} search template {name}", method, place, body)], dry_run)
    except ClusterError as error:
        if error.status is None:
            raise
        log.warning("The search template %s is left as it is: %s", name, error)
        return []
