"""`install` and `uninstall`: check everything, plan, and make the changes in an order that is safe to stop.

Pipelines are stored before anything names them, fields are mapped before anything writes them, and a pipeline
is removed only when nothing names it and the writes that chose it have ended.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from serendex_indexer.cluster.connection import Client, Cluster, connect, path
from serendex_indexer.cluster.indices import Index, find_indices
from serendex_indexer.fields import PREFIX, Installation, not_installed
from serendex_indexer.install import search_template, trial
from serendex_indexer.install.change import Change
from serendex_indexer.install.cleanup import list_pipelines, removals, wait_for_writes
from serendex_indexer.install.indices import IndexPlace
from serendex_indexer.install.mapping import Json, fields_for, refuse_clash
from serendex_indexer.install.templates import Template, find_templates
from serendex_indexer.pipeline.compilation import compile_scorer
from serendex_indexer.pipeline.pipelines import ScoringPipeline, is_ours, made_for
from serendex_indexer.processor import Processor
from serendex_indexer.reindex.state.recovery import recover
from serendex_indexer.rewriting import numeric_fields
from serendex_models.errors import ClusterError
from serendex_models.progress import log
from serendex_models.surprise.model import SurpriseModel

Place = IndexPlace | Template


@dataclass(frozen=True)
class Outcome:
    """The changes that were made, or that a dry run would make, and how many documents the trial scored."""

    changes: list[str]
    tried: int = 0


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
    """Score every document written to an index, alias, data stream or pattern from now on.

    `fields` are the text fields, where they differ from the model's. `dense` adds the whole mixture vector.
    `client_side` maps the fields and attaches no pipeline. `reindex` scores the documents already there.
    """
    cluster = connect(client)
    processor = Processor(model, fields=fields, prefix=prefix, dense=dense)
    wanted = Installation(
        model=model.id, fields=processor.fields, prefix=prefix, dense=dense, coverage=model.coverage
    )
    if not dry_run:
        recover(cluster)
    indices = find_indices(cluster, index)
    places = _places(cluster, index, indices)
    properties = fields_for(cluster, vector_size=model.topic_count if dense else None)
    for place in places:
        refuse_clash(str(place), place.mappings, prefix, properties)
    sources = trial.sample(cluster, index, indices, wanted)
    trial.check_documents(index, indices, sources, wanted)
    _warn_of_changed_options(indices[-1].installed, wanted, client_side)

    scorer = None
    if not client_side:
        trial.check_values(cluster, indices, wanted)
        numeric = numeric_fields(place.mappings for place in places)
        numeric.pop(prefix, None)
        scorer = compile_scorer(model, wanted, target=index).skipping(numeric)
    tried = trial.try_scorer(cluster, scorer, processor, sources) if scorer else 0
    # A client-side install must work where the pipeline API is forbidden too.
    stored = list_pipelines(cluster) if scorer or _named_by(places) else {}
    needed, switches = _plan(places, wanted, properties, scorer, stored)
    done = _carry_out(cluster, _storing(needed, stored) + switches, dry_run)
    if needed and not dry_run:
        # Another install may have tidied a pipeline away in the moment before this one attached it.
        done += _carry_out(cluster, _storing(needed, list_pipelines(cluster)), dry_run)
    done += _store_search_template(cluster, index, wanted, dry_run)
    done += _tidy(cluster, _ours(index, places, stored), needed, places, dry_run)
    return Outcome(done, tried)


def uninstall(client: Client, *, index: str, dry_run: bool = False) -> Outcome:
    """Put back the settings and templates that `install` found. Mapped fields and scores stay."""
    cluster = connect(client)
    if not dry_run:
        recover(cluster)
    try:
        indices = find_indices(cluster, index)
    except ClusterError as error:
        # A deleted index leaves its pipelines behind.
        if error.status != 404 or not _ours(index, [], list_pipelines(cluster)):
            raise
        indices = []
    places = [place for place in _places(cluster, index, indices) if place.installed or _named_by([place])]
    stored = list_pipelines(cluster) if _named_by(places) or not places else {}
    retired = _ours(index, places, stored)
    if not (places or retired):
        raise not_installed(index)
    plan = [change for place in places for change in place.uninstalling(_previous(place, stored))]
    done = _store_search_template(cluster, index, None, dry_run)
    done += _carry_out(cluster, plan, dry_run)
    return Outcome(done + _tidy(cluster, retired, (), places, dry_run))


def _places(cluster: Cluster, target: str, indices: Sequence[Index]) -> list[Place]:
    """Templates first, so that an index made meanwhile already has the change."""
    frozen = [index.name for index in indices if index.read_only]
    if frozen and len(frozen) == len(indices):
        raise ClusterError(f"{target} is read-only; lift its index.blocks setting first")
    if frozen:
        log.warning("Read-only, and so left as they are: %s", ", ".join(frozen))
    if closed := [index.name for index in indices if index.closed]:
        if len(closed) == len(indices):
            raise ClusterError(f"{target} is closed; open it first")
        log.warning("Closed, and so left as they are: %s. Open them and run this again.", ", ".join(closed))
    changeable = [IndexPlace(**vars(index)) for index in indices if not (index.read_only or index.closed)]
    return [*find_templates(cluster, target, indices), *changeable]


def _warn_of_changed_options(old: Installation | None, new: Installation, client_side: bool) -> None:
    """An option forgotten while installing a new model would otherwise change the index in silence."""
    if old is None:
        return
    options = {
        "--text": (", ".join(old.fields), ", ".join(new.fields)),
        "--prefix": (old.prefix, new.prefix),
        "--dense": (old.dense, new.dense),
        "--client-side": (old.client_side, client_side),
    }
    for option, (before, after) in options.items():
        if before != after:
            log.warning("%s changes from %s to %s.", option, before, after)


def _plan(
    places: Sequence[Place],
    wanted: Installation,
    properties: dict[str, Json],
    scorer: ScoringPipeline | None,
    stored: dict[str, list[str]],
) -> tuple[dict[str, Json], list[Change]]:
    """The pipelines that the places need, and the changes that switch the places to them."""
    # The scorer goes first: it marks its tables as in use, and is the trail to them if this run is killed.
    needed = {scorer.name: scorer.body, **scorer.tables} if scorer else {}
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


def _storing(needed: dict[str, Json], stored: Collection[str]) -> list[Change]:
    return [
        Change(f"store pipeline {name}", "PUT", path("_ingest", "pipeline", name), body)
        for name, body in needed.items()
        if name not in stored
    ]


def _previous(place: Place, stored: dict[str, list[str]]) -> str | None:
    """The final pipeline that the place has apart from ours."""
    if not is_ours(place.final_pipeline):
        return place.final_pipeline
    if place.installed:
        return place.installed.previous_pipeline
    # Someone's own update of `_meta` has wiped the record, but a wrapper still names what it wraps.
    return next((name for name in stored.get(str(place.final_pipeline), []) if not is_ours(name)), None)


def _named_by(places: Sequence[Place]) -> set[str]:
    names = [place.final_pipeline for place in places]
    names += [place.installed.final_pipeline for place in places if place.installed]
    return {name for name in names if name and is_ours(name)}


def _ours(target: str, places: Sequence[Place], stored: Collection[str]) -> set[str]:
    """The pipelines of earlier installs on the target, finished or not."""
    return _named_by(places) | {name for name in stored if made_for(target, name)}


def _carry_out(cluster: Cluster, plan: Sequence[Change], dry_run: bool) -> list[str]:
    for change in () if dry_run else plan:
        change.apply(cluster)
    return [change.description for change in plan]


def _tidy(
    cluster: Cluster, retired: set[str], needed: Collection[str], places: Sequence[Place], dry_run: bool
) -> list[str]:
    retired = retired.difference(needed)
    if not retired:
        return []
    if not dry_run and not wait_for_writes(cluster):
        log.warning("Writes that began earlier are still running, so the old pipelines stay. Run this again.")
        return []
    switched = [str(place) for place in places] if dry_run else []
    try:
        return _carry_out(cluster, removals(cluster, retired, needed=needed, ignoring=switched), dry_run)
    except ClusterError as error:
        if error.status != 403:
            raise
        log.warning("The old pipelines stay, since others might use them: %s", error)
        return []


def _store_search_template(
    cluster: Cluster, target: str, installed: Installation | None, dry_run: bool
) -> list[str]:
    """Or, with no installation, remove it. Scoring works without it, so a refusal only warns."""
    name = search_template.template_id(target)
    place = path("_scripts", name)
    body = search_template.template(installed.fields, prefix=installed.prefix) if installed else None
    try:
        found = cluster.request("GET", place, missing_ok=True)
        if (found and found["script"]["source"]) == (body and body["script"]["source"]):
            return []
        verb, method = ("store", "PUT") if body else ("remove", "DELETE")
        return _carry_out(cluster, [Change(f"{verb} search template {name}", method, place, body)], dry_run)
    except ClusterError as error:
        if error.status is None:
            raise
        log.warning("The search template %s is left as it is: %s", name, error)
        return []
