"""Creating a twin: an empty index with the settings and mappings of another.

An index template that matches a new index's name adds to what the request gives, but no template applies to
a clone. So where one matches, the twin is made under a temporary name and then cloned.
"""

from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import WRITE_BLOCK, Index, acknowledged, describe_all, put_settings
from serendex_indexer.install.templates import template_for
from serendex_indexer.reindex.copy import settings
from serendex_indexer.reindex.state.block import TEMPORARY_PREFIX
from serendex_models.errors import ClusterError

_ENGINE_DEFAULTS = {"index.replication.type"}  # OpenSearch adds it, and an older index lacks it.


def create_twin(cluster: Cluster, source: Index, name: str) -> Index:
    if not _template(cluster, name):
        return _create(cluster, source, name)
    temporary = f"{TEMPORARY_PREFIX}{source.uuid.lower()}"
    cluster.request("DELETE", path(temporary), missing_ok=True)  # A job that was killed may have left it.
    blank = _create(cluster, source, temporary)
    try:
        if (template := _template(cluster, temporary)) and (part := _lasting_change(cluster, source, blank)):
            raise ClusterError(
                f"{template} would make {name} differ from {source.name} in {part}, so nothing was copied; "
                f"narrow the template's index_patterns, or create {name} yourself to accept its changes"
            )
        acknowledged(cluster.request("PUT", path(temporary, "_block", "write")), f"the block on {temporary}")
        return clone(cluster, blank, name, settings={WRITE_BLOCK: None})
    finally:
        cluster.request("DELETE", path(temporary), missing_ok=True)


def clone(cluster: Cluster, source: Index, name: str, **body: Any) -> Index:
    """Clone an index whose writes are blocked."""
    body["settings"] = settings.replicas(source) | body.get("settings", {})
    acknowledged(cluster.request("POST", path(source.name, "_clone", name), body=body), f"the clone {name}")
    return describe_all(cluster, name)[0]


def _create(cluster: Cluster, source: Index, name: str) -> Index:
    body = {"settings": settings.while_copying(source), "mappings": source.mappings}
    acknowledged(cluster.request("PUT", path(name), body=body), f"the creation of {name}")
    return describe_all(cluster, name)[0]


def _template(cluster: Cluster, name: str) -> str | None:
    """Words for a template that may match the name, or None if none does."""
    try:
        found = template_for(cluster, name)
    except ClusterError as error:
        if error.status != 403:
            raise
        return "an index template"
    return found and f"the index template {found}"


def _lasting_change(cluster: Cluster, source: Index, blank: Index) -> str | None:
    """Undo what a template added to `blank`. Returns the name of a part that cannot be undone."""
    for key in sorted(source.mappings | blank.mappings):
        if source.mappings.get(key) != blank.mappings.get(key):
            return f"the mapping's {key}"
    added = settings.portable(blank).keys() - settings.while_copying(source).keys() - _ENGINE_DEFAULTS
    for key in sorted(added):
        try:
            put_settings(cluster, blank.name, {key: None})
        except ClusterError as error:
            if error.status != 400:  # 400: the setting is static.
                raise
            return key
    return None
