"""Which settings a copy takes from its source, and which it has only while it is being filled."""

from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import WRITE_BLOCK, Index, put_settings
from serendex_indexer.reindex.state.visibility import HIDDEN

Settings = dict[str, Any]

KEEP_NO_TOMBSTONES = ("index.gc_deletes", "-1")
"""A tombstone would refuse a document that was deleted and created again, at version 1."""

OVERRIDES: Settings = dict(
    [
        # The documents have been through the user's final pipeline, which may not be safe to run twice.
        ("index.final_pipeline", "_none"),
        KEEP_NO_TOMBSTONES,
        (WRITE_BLOCK, None),
        (HIDDEN, "true"),
    ]
)
"""What the target has during the copy."""

# These come only with the swap, since a policy must not roll over or delete an index that is half full.
_LIFECYCLE = (
    "index.lifecycle.",
    "index.plugins.index_state_management.",
    "index.opendistro.index_state_management.",
)
# The engine sets these itself, and refuses them in a request.
_PRIVATE = (
    "archived.",
    "index.creation_date",
    "index.dimensions",
    "index.downsample.",
    "index.history.",
    "index.logsdb.add_host_name_field",
    "index.logsdb.sort_on_host_name",
    "index.logsdb.sort_on_message_template",
    "index.provided_name",
    "index.remote_store.",
    "index.resize.",
    "index.routing.allocation.initial_recovery.",
    "index.shrink.source.",
    "index.uuid",
    "index.verified_",
    "index.version.",
)
_REPLICAS = ("index.number_of_replicas", "index.auto_expand_replicas")


def portable(index: Index) -> Settings:
    """The settings that another index can be given."""
    return {
        key: value
        for key, value in index.settings.items()
        if value is not None and not key.startswith(_PRIVATE)
    }


def while_copying(source: Index) -> Settings:
    settings = portable(source) | OVERRIDES
    return {
        key: value for key, value in settings.items() if value is not None and not key.startswith(_LIFECYCLE)
    }


def overridden(index: Index) -> Settings:
    """The index's own values for the settings that a copy into it changes, except its visibility."""
    return {key: index.settings.get(key) for key in OVERRIDES if key != HIDDEN}


def replicas(index: Index) -> Settings:
    """The settings that a clone does not inherit."""
    return {key: index.settings[key] for key in _REPLICAS if key in index.settings}


def update(cluster: Cluster, index: Index, settings: Settings) -> None:
    """Send only those that differ, since an open index refuses even the present value of a static setting."""
    changed = {key: value for key, value in settings.items() if index.settings.get(key) != value}
    put_settings(cluster, index.name, changed)
