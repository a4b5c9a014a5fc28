"""`reindex`: checks the arguments, and runs the job that they ask for."""

import time
from collections.abc import Collection
from threading import Event
from typing import TYPE_CHECKING

from serendex_indexer.cluster.connection import Client, connect
from serendex_indexer.reindex.copy.move import move, roll_back
from serendex_indexer.reindex.in_place import rescore
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.state.recovery import recover
from serendex_indexer.reindex.summary import Copied, Rescored
from serendex_indexer.reindex.watch import follow_writes
from serendex_models.errors import InputError

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel


def reindex(
    client: Client,
    *,
    index: str,
    to: str | None = None,
    rollback: bool = False,
    watch: bool = False,
    stop: Event | None = None,
    rate: float | None = None,
    max_block: float = 10.0,
    model: "SurpriseModel | None" = None,
    allow: Collection[str] = (),
) -> Rescored | Copied:
    """Score the documents that an index holds, while its writers go on. After any failure, call it again.

    By default, the documents that are unscored, edited or scored by another model are scored in place.

    Args:
        client: A URL, a connection, or an Elasticsearch or OpenSearch client.
        index: An index or alias. In place, also a data stream or pattern.
        to: Copy all documents into this new index, which then takes the name and aliases of the old one.
        rollback: Undo `to`, and carry the writes made since back to the old index.
        watch: Score in place, and then keep repairing new writes until `stop` is set or Ctrl-C is pressed.
        stop: An event by which another thread ends `watch`.
        rate: The most documents to write per second.
        max_block: The most seconds for which `to` and `rollback` block writes at a time.
        model: The installed model, which an installation with `client_side` needs. With a pipeline, it finds
            the edited documents in this process.
        allow: Side effects that the job may have: "new-versions" raises each `_version` by one, which is
            faster, "new-embeddings" computes the embeddings of semantic fields again, and "lost-updates"
            races writers on an index without sequence numbers.

    Returns:
        `Copied` for `to` and `rollback`, and otherwise `Rescored`.

    Raises:
        InputError: The arguments conflict, or the job would alter a value in a document.
        ClusterError: The cluster fails or refuses, another job holds the index, or the job would harm it.
    """
    jobs = {"`to`": to is not None, "`rollback`": rollback, "`watch`": watch}
    if len(chosen := [name for name, given in jobs.items() if given]) > 1:
        raise InputError(f"{' and '.join(chosen)} are different jobs; give one of them")
    if model is not None and (to is not None or rollback):
        raise InputError("a copy keeps client-side scores as they are; run the job in place with `model`")
    if stop is not None and not watch:
        raise InputError("`stop` ends only `watch`; give both or neither")
    options = JobOptions(rate=rate, max_block=max_block, model=model, allow=allow)
    start = time.monotonic()
    cluster = connect(client)
    recover(cluster)
    result: Rescored | Copied
    if to is not None:
        result = move(cluster, index, to, options)
    elif rollback:
        result = roll_back(cluster, index, options)
    elif watch:
        result = follow_writes(cluster, index, options, stop or Event())
    else:
        result = rescore(cluster, index, options)
    result.seconds = time.monotonic() - start
    return result
