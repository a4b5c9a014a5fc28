"""The ingest pipelines that score documents.

    wrapper   only where the index has a final pipeline: runs that one, then the scorer
    scorer    runs the tables, then the script
    tables    each hands the script some parts of the model, as a scratch field that the script takes away
    stub      what is left of a scorer once its model has been replaced: it takes writes and scores nothing

A name follows from the pipeline's content, so a new model arrives in one switch of the index's setting.
"""

import copy
import hashlib
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.reading import random_query, search
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.lookup import PART_BYTES, json_size
from serendex_models.errors import ClusterError, ModelError

Json = dict[str, Any]

PIPELINE_BYTES = 1 << 20  # Recent Elasticsearch's limit for one pipeline.
MODEL_BYTES = 9 << 20  # Two such models fit its 25 MiB for all pipelines, and one fits a request to AWS.

STUB_DESCRIPTION = "Serendex: stands in for a replaced model, so that a restored index still takes writes"

_MARKER = "_serendex_rescore"
_OURS = re.compile(r"serendex-(table|[0-9a-f]{8})-[0-9a-f]{12}-[0-9a-f]{8}(-after-[0-9a-f]{8})?")


@dataclass(frozen=True)
class ScoringPipeline:
    """A model as pipelines, for one target: the name that `install` was given."""

    name: str
    body: Json
    tables: dict[str, Json]

    @classmethod
    def build(cls, installed: Installation, *, target: str, parts: Sequence[str], constants: Json) -> Self:
        step = PIPELINE_BYTES // PART_BYTES
        groups = [list(parts[start : start + step]) for start in range(0, len(parts), step)]
        scratch = [f"_serendex_table_{number}" for number in range(len(groups))]
        tables = {}
        for key, group in zip(scratch, groups, strict=True):
            table = {
                "description": f"Serendex: a part of surprise model {installed.model}",
                "processors": [{"set": {"field": key, "value": group}}],
            }
            tables[f"serendex-table-{installed.model}-{_hash(table)}"] = table
        # The script reports a missing table itself, once it has taken the others away.
        calls = [{"pipeline": {"name": name, "ignore_failure": True}} for name in tables]
        body = {
            "description": f"Serendex: scores documents with surprise model {installed.model}",
            "processors": [*calls, _script(installed, scratch, constants)],
        }
        sizes = [json_size(pipeline) for pipeline in (body, *tables.values())]
        if max(sizes) >= PIPELINE_BYTES or sum(sizes) >= MODEL_BYTES:
            raise ModelError(
                f"the model needs {sum(sizes) / 2**20:.1f} MiB of pipelines, past the limit of "
                f"{MODEL_BYTES >> 20}; train a smaller one, or install with `client_side`"
            )
        return cls(f"{_owner(target)}{installed.model}-{_hash(body)}", body, tables)

    def for_opensearch(self) -> Self:
        """The same scorer, which also restores the decimals of a document that its script cannot take."""
        body = copy.deepcopy(self.body)
        body["processors"][-1]["script"]["on_failure"] += _unmasking()
        return replace(self, name=f"{self.name.rpartition('-')[0]}-{_hash(body)}", body=body)

    def inline(self) -> Json:
        """One pipeline that does the same, for a trial that stores nothing."""
        handovers = [table["processors"][0] for table in self.tables.values()]
        return {"processors": [*handovers, self.body["processors"][-1]]}

    def after(self, previous: str) -> tuple[str, Json]:
        """The name and body of a wrapper. What `previous` refuses or drops is still refused or dropped."""
        # Only those who may read pipelines learn the token, so a writer cannot skip the final pipeline.
        unless_rescoring = f"ctx.{_MARKER} != '{secrets.token_hex(16)}'"
        return f"{self.name}-after-{_hash(previous)}", {
            "description": "Serendex: runs the index's own final pipeline, then scores",
            "processors": [
                {"pipeline": {"name": previous, "if": unless_rescoring}},
                {"pipeline": {"name": self.name}},
            ],
        }


def is_ours(name: str | None) -> bool:
    return _OURS.fullmatch(name or "") is not None


def is_table(name: str) -> bool:
    return name.startswith("serendex-table-")


def is_wrapper(name: str) -> bool:
    return "-after-" in name


def stub(*, opensearch: bool) -> Json:
    script = {
        "source": fields.painless("numbers", "stub"),
        "params": {"marker": _MARKER},
        "on_failure": [
            {"remove": {"field": _MARKER, "ignore_missing": True}},
            *(_unmasking() if opensearch else []),
        ],
    }
    return {"description": STUB_DESCRIPTION, "processors": [{"script": script}]}


def made_for(target: str, name: str) -> bool:
    return is_ours(name) and name.startswith(_owner(target))


def rescore_marks(cluster: Cluster, installed: Installation) -> dict[str, str]:
    """What a job adds to a source, to keep the index's own final pipeline from changing it a second time."""
    name = installed.final_pipeline
    if name is None or name == installed.pipeline:
        return {}
    wrapper = cluster.request("GET", path("_ingest", "pipeline", name))[name]
    return {_MARKER: wrapper["processors"][0]["pipeline"]["if"].split("'")[1]}


def failures_are_curable(cluster: Cluster, index: str, installed: Installation) -> bool:
    """Whether the pipeline now scores documents on which it failed, going by a sample of them."""
    query = random_query(fields.failed(installed))
    hits = search(cluster, index, {"size": 20, "query": query})["hits"]["hits"]
    if not hits or installed.pipeline is None:
        return bool(hits)
    place = path("_ingest", "pipeline", installed.pipeline, "_simulate")
    for hit in hits:
        try:
            if "error" not in simulate(cluster, place, [hit["_source"]])[0][installed.prefix]:
                return True
        except ClusterError as error:
            if error.status != 400:  # 400: a document that breaks scripts breaks the simulation too.
                raise
    return False


def simulate(cluster: Cluster, place: str, sources: Sequence[Mapping[str, Any]], **body: Json) -> list[Json]:
    """The documents as a scorer leaves them."""
    docs = [{"_id": str(number), "_source": source} for number, source in enumerate(sources)]
    reply = cluster.request("POST", place, body={**body, "docs": docs})
    return [result["doc"]["_source"] for result in reply["docs"]]


def _script(installed: Installation, scratch: list[str], constants: Json) -> Json:
    prefix = installed.prefix
    params = {
        **constants,
        "model": installed.model,
        "fields": list(installed.fields),
        "prefix": prefix,
        "dense": installed.dense,
        "salt": fields.salt(installed.dense),
        "tables": scratch,
        "marker": _MARKER,
    }
    # No script here: on OpenSearch, some documents (those with an integer past 64 bits) fail every script.
    on_failure = [
        {"remove": {"field": [*scratch, _MARKER, prefix], "ignore_missing": True}},
        {"set": {"field": f"{prefix}.model", "value": installed.model}},
        {"set": {"field": f"{prefix}.error", "value": "{{{_ingest.on_failure_message}}}"}},
    ]
    source = fields.painless("source", "text", "lookup", "paper", "clash", "annotate", "numbers", "ingest")
    return {"script": {"source": source, "params": params, "on_failure": on_failure}}


def _unmasking() -> list[Json]:
    """OpenSearch copies a document before each script, and fails on an integer past 64 bits.

    So these processors save the document as JSON and mask such integers. A script then parses what was saved.
    """
    saved, masked = "_serendex_saved", "_serendex_masked"
    big_integer = r"(?<=[:\[,])-?\d{19,}(?=[,\]}])"
    masking: list[tuple[str, Json]] = [
        ("set", {"field": saved, "value": "{{#toJson}}_source{{/toJson}}"}),
        ("gsub", {"field": saved, "target_field": masked, "pattern": big_integer, "replacement": "0"}),
        ("json", {"field": masked, "add_to_root": True}),
    ]
    script = {
        "source": fields.painless("numbers", "unmask"),
        "params": {"saved": saved, "masked": masked},
        "on_failure": [
            {"json": {"field": saved, "add_to_root": True, "ignore_failure": True}},
            {"remove": {"field": [saved, masked], "ignore_missing": True}},
        ],
    }
    return [*({kind: step | {"ignore_failure": True}} for kind, step in masking), {"script": script}]


def _owner(target: str) -> str:
    # Scorers are not shared between targets, so tidying one never takes a pipeline from an index that this
    # user cannot see. Tables, the large part, are shared.
    return f"serendex-{_hash(target)}-"


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
