"""What `install` tries on the index's own documents before it changes anything."""

from collections.abc import Mapping, Sequence
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, mapped_fields
from serendex_indexer.cluster.reading import count, random_query, refresh, search
from serendex_indexer.fields import Installation, text_of, value_of
from serendex_indexer.install.mapping import Json
from serendex_indexer.pipeline.pipelines import ScoringPipeline, is_ours, simulate
from serendex_indexer.processor import Processor
from serendex_indexer.rewriting import refuse_altered
from serendex_models.errors import ClusterError, InputError
from serendex_models.progress import log
from serendex_models.text import MAX_CHARACTERS

TOLERANCE = 1e-3

_SAMPLE = 200
_CHECKED = 1_000_000  # Documents that the cluster reads in about ten seconds. `reindex` checks them all.
# At twelve bytes each and beside 9 MiB of model, still within AWS's 10 MiB request.
_TRIED_CHARACTERS = 80_000
_TEXT_TYPES = (
    "text",
    "match_only_text",
    "keyword",
    "wildcard",
    "search_as_you_type",
    "semantic_text",
    "semantic",
)


def sample(cluster: Cluster, target: str, indices: Sequence[Index], installed: Installation) -> list[Json]:
    """The text fields, and whatever is under the prefix, of some documents."""
    if not all(index.keeps_source for index in indices):
        return []
    prefix = installed.prefix
    body = {
        "size": min(_SAMPLE, *(index.largest_page for index in indices)),
        "terminate_after": 100 * _SAMPLE,
        "query": random_query(),
        "_source": [*installed.fields, prefix, f"{prefix}.*"],
    }
    hits = search(cluster, target, body, ignore_unavailable=True)["hits"]["hits"]
    return [hit["_source"] for hit in hits if "_source" in hit]


def check_documents(
    target: str, indices: Sequence[Index], sources: Sequence[Json], installed: Installation
) -> None:
    """Refuse a text field that the documents do not have, and a clash that the mapping does not show."""
    mapped = {name: field for index in indices for name, field in mapped_fields(index.mappings).items()}
    prefix = installed.prefix
    ours = any(index.installed and index.installed.prefix == prefix for index in indices) or (
        mapped.get(f"{prefix}.rank", {}).get("type") == "rank_feature"
    )
    if not ours and any(_has_own(source, prefix) for source in sources):
        raise InputError(
            f"documents in {target} hold a field named {prefix}, which scoring would overwrite; "
            "choose another `prefix`"
        )
    texts = sorted(name for name, field in mapped.items() if field.get("type") in _TEXT_TYPES)
    copied = {name for field in mapped.values() for name in field.get("copy_to", [])}
    texts = [name for name in texts if name not in copied and not name.startswith(f"{prefix}.")]
    for name in installed.fields:
        if any(text_of(source, [name]) for source in sources) or name in texts:
            continue
        others = ", ".join(texts[:20]) or "none"
        problem = f"{target} has no text in a field named {name} (its text fields: {others})"
        if sources:
            raise InputError(f"{problem}; name the right ones in `fields`")
        if texts:
            log.warning("So far %s. If its documents will not have it, install again with `fields`.", problem)


def check_values(cluster: Cluster, indices: Sequence[Index], wanted: Installation) -> None:
    """Refuse to attach a pipeline where the documents show that writers send values that it would alter."""
    for index in indices:
        if is_ours(index.final_pipeline):  # Its writes are rewritten already.
            continue
        refresh(cluster, index.name)
        total = count(cluster, index.name)
        if total > _CHECKED / 10:
            log.info("Checking that a pipeline would alter no value in %s", index.name)
        among = random_query(share=_CHECKED / total) if total > _CHECKED else None
        refuse_altered(cluster, index, among, by_pipeline=True, installed=wanted)


def try_scorer(
    cluster: Cluster, scorer: ScoringPipeline, processor: Processor, sources: Sequence[Json]
) -> int:
    """Run the pipeline without storing it, and compare with Python. Returns the number of documents."""
    texts = _some_texts(sources, processor.fields)
    # The model's own words stand in for documents that an empty index lacks.
    probe = " ".join(processor.model.tables.words[:12])
    documents = [{processor.fields[0]: text} for text in (*texts, probe)]
    try:
        found = simulate(cluster, "/_ingest/pipeline/_simulate", documents, pipeline=scorer.inline())
    except ClusterError as error:
        if error.status in (None, 401, 429):
            raise
        raise ClusterError(
            f"{str(error).rstrip('.')}. Nothing was changed; "
            "if this cluster forbids scripts, install with `client_side`",
            status=error.status,
            kind=error.kind,
        ) from error
    for source, expected in zip(found, processor.annotate(documents), strict=True):
        got = source[processor.prefix]
        if "error" in got or abs(got["score"] - expected["score"]) > TOLERANCE:
            outcome = got.get("error") or f"score {got['score']}, where Python has {expected['score']}"
            raise ClusterError(
                f"the pipeline failed its trial on {source[processor.fields[0]][:60]!r} ({outcome}). "
                "Nothing was changed; install with `client_side`, and please report this"
            )
    return len(texts)


def _some_texts(sources: Sequence[Json], fields: Sequence[str]) -> list[str]:
    texts, room = [], _TRIED_CHARACTERS
    for source in sources:
        if 0 < len(text := text_of(source, fields)[:MAX_CHARACTERS]) <= room:
            texts.append(text)
            room -= len(text)
    return texts


def _has_own(source: Mapping[str, Any], prefix: str) -> bool:
    """Whether a document has something under the prefix that Serendex did not write."""
    present = any(key.partition(".")[0] == prefix for key in source)
    model, digest, error = (value_of(source, f"{prefix}.{name}") for name in ("model", "digest", "error"))
    return present and not (isinstance(model, str) and (isinstance(digest, int) or isinstance(error, str)))
