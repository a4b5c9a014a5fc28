"""The index that takes the rows: creating it, reading its mapping, and adding fields to that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import describe_all
from serendex_models.errors import ClusterError, InputError

Field = Mapping[str, Any]

_OBJECTS = ("object", "nested")


@dataclass(frozen=True)
class Destination:
    """The write index behind a name. With no `name`, an index that is yet to be created."""

    mappings: Mapping[str, Any]
    name: str | None = None
    is_stream: bool = False
    has_pipeline: bool = False

    def field(self, name: str) -> Field | None:
        """A dotted name's mapping: None if the index would add it, and empty if it would not index it."""
        node, dynamic, parts = self.mappings, True, name.split(".")
        for place, part in enumerate(parts):
            if node.get("type", "object") not in _OBJECTS or node.get("enabled") is False:
                return {}
            dynamic = str(node.get("dynamic", dynamic)).lower() == "true"
            children = node.get("properties", {})
            if (rest := ".".join(parts[place:])) in children:
                return dict(children[rest])
            if part not in children:
                break
            node = children[part]
        return None if dynamic else {}

    def add_fields(self, cluster: Cluster, fields: Mapping[str, Field]) -> None:
        body: dict[str, Any] = {"properties": {}}
        for name, field in fields.items():
            node, mapped, parts = body, self.mappings, name.split(".")
            # A nested object has to be named as one again.
            while len(parts) > 1 and (parent := mapped.get("properties", {}).get(parts[0])):
                stub = {"type": parent.get("type", "object"), "properties": {}}
                node, mapped = node["properties"].setdefault(parts.pop(0), stub), parent
            node["properties"][".".join(parts)] = field
        cluster.request("PUT", path(str(self.name), "_mapping"), body=body)


def find_target(cluster: Cluster, index: str) -> Destination:
    if "*" in index or "," in index:
        raise InputError(f"{index} is a pattern; name one index, alias or data stream to load into")
    found = describe_all(cluster, index, missing_ok=True)
    if not found:
        return Destination({})
    last = found[-1]
    pipelines = {last.final_pipeline, last.settings.get("index.default_pipeline")} - {None, "_none"}
    return Destination(
        last.mappings, last.name, is_stream=bool(last.data_stream), has_pipeline=bool(pipelines)
    )


def create_target(cluster: Cluster, index: str) -> Destination:
    """It is created empty, so that the user's index templates decide the fields that they name."""
    try:
        cluster.request("PUT", path(index))
    except ClusterError as error:
        if "creates data streams only" in str(error):
            cluster.request("PUT", path("_data_stream", index))
        elif error.kind != "resource_already_exists_exception":
            raise
    return find_target(cluster, index)
