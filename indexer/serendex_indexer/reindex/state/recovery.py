"""Lifting the write block that a dead job left. Its watchdog does this, and so do commands that write."""

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.reindex.state import records
from serendex_indexer.reindex.state.block import KIND, Block
from serendex_indexer.reindex.state.lock import BusyError, locked
from serendex_models.errors import ClusterError
from serendex_models.progress import log


def recover(cluster: Cluster) -> None:
    """Lift the blocks of all dead jobs. It takes one request where there are none."""
    try:
        blocks = [Block(**content) for content in records.read_all(cluster, KIND)]
    except ClusterError as error:
        if error.kind in ("connection", "timeout", "tls"):
            raise
        return  # Credentials that may not read the records can still be enough for the command itself.
    for block in blocks:
        try:
            with locked(cluster, block.source) as holding:
                recover_index(holding, block.source)
        except BusyError:
            continue
        except ClusterError as error:
            log.warning(
                "A reindex job that died may have left writes to %s blocked, and this command cannot lift "
                "the block: %s. Run `serendex reindex --index %s` with the job's credentials.",
                *(block.name, error, block.name),
            )


def has_unfinished_swap(cluster: Cluster, index: str) -> bool:
    """Whether a job, dead or alive, is in its last pass on this concrete index. It only reads."""
    try:
        return records.read(cluster, KIND, index) is not None
    except ClusterError as error:
        if error.status != 403:
            raise
        return False


def recover_index(cluster: Cluster, index: str) -> None:
    """Resolve what a dead job left on an index that the caller has locked."""
    record = with_retries(lambda: records.read(cluster, KIND, index))
    if record is None:
        return
    block = Block(**record.content)
    if with_retries(lambda: block.resolve(cluster)):
        log.warning(
            "A reindex job died just after its swap. It is complete: %s leads to %s.",
            block.name,
            block.target,
        )
    else:
        log.warning(
            "A reindex job died in its last pass, leaving writes to %s blocked. The block is now lifted and "
            "nothing is lost; run the job again to finish it.",
            block.name,
        )
