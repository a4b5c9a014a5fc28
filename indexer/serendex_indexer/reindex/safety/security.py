"""Document- and field-level security, and masking. A job writes back only what its user may read."""

import secrets

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.retries import is_transient
from serendex_models.errors import ClusterError

_LIMITS = ("FLS or DLS", "field or document level security")  # OpenSearch's words, and Elasticsearch's.


def require_full_access(cluster: Cluster, index: Index) -> None:
    """Raise unless the user sees every document and field of the index as it is stored.

    Both engines refuse an update to a user with any such limit, before they look for the document. So an
    update of an id that does not exist tells, and changes nothing.
    """
    absent = path(index.name, "_update", f"serendex-{secrets.token_hex(16)}")
    try:
        cluster.request("POST", absent, params={"routing": "any"}, body={"doc": {}}, missing_ok=True)
    except ClusterError as error:
        if any(words in str(error) for words in _LIMITS):
            raise ClusterError(
                f"document- or field-level security, or masking, hides a part of {index.name} from this "
                "user, and the job would lose that part; run it as a user who can read the whole index"
            ) from error
        # A write block, or an index that takes no updates, is reported only after the security check.
        is_later = error.status == 400 or error.kind == "cluster_block_exception"
        if error.kind == "security_exception" or is_transient(error.status, error.kind) or not is_later:
            raise
