"""The pipeline by which a job writes a document without raising its `_version`.

A writer with external versions gets 409 unless its version is above the stored one, and nothing shows whether
an index has such writers. The engines refuse a request that has both a version and `if_seq_no`, but a
pipeline can add the version afterwards. The write then keeps the version, and still loses to any other.
"""

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.retries import is_transient
from serendex_models.errors import ClusterError

NAME = "serendex-keep-version"
FIELD = "_serendex_version"
"""Where a job puts the version in the source. The pipeline takes it away."""

# It has no script, so that it also serves clusters that forbid them.
BODY = {
    "description": "Serendex: lets a job score a document and keep its version",
    "processors": [
        {"convert": {"field": FIELD, "target_field": "_version", "type": "long"}},
        {"set": {"field": "_version_type", "value": "external_gte"}},
        {"remove": {"field": FIELD}},
    ],
}


def store_if_missing(cluster: Cluster, *, assume_stored: bool) -> None:
    """`install` stores it with a scorer. `assume_stored` decides for a user who may not read pipelines."""
    place = path("_ingest", "pipeline", NAME)
    try:
        try:
            stored = cluster.request("GET", place, missing_ok=True)
        except ClusterError as error:
            if error.status != 403:
                raise
            stored = assume_stored
        if not stored:
            cluster.request("PUT", place, body=BODY)
    except ClusterError as error:
        if error.status is None or is_transient(error.status, error.kind):
            raise
        raise ClusterError(
            f"keeping the documents' versions needs the pipeline {NAME}, which cannot be stored ({error}). "
            "Run the job once as a user who may store pipelines or, if no writer sends versions, add "
            "new-versions to `allow`",
            status=error.status,
        ) from error
