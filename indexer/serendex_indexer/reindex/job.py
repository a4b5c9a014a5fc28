"""`reindex`: checks what is asked, and picks the job that does it."""

import math
import time
from functools import partial
from typing import TYPE_CHECKING

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.cluster.indices import Index, describe_again, describe_all
from serendex_indexer.cluster.reading import count, refresh
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.reindex.client_side import rescore_here
from serendex_indexer.reindex.copy.move import move, roll_back
from serendex_indexer.reindex.in_place import rescore
from serendex_indexer.reindex.state.lock import locked
from serendex_indexer.reindex.state.recovery import recover, recover_index
from serendex_indexer.reindex.summary import Copied, Rescored
from serendex_models.errors import ClusterError, InputError
from serendex_models.progress import log

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel


def reindex(
    client: Client,
    *,
    index: str,
    to: str | None = None,
    rollback: bool = False,
    rate: float | None = None,
    max_block: float = 10.0,
    model: "SurpriseModel | None" = None,
) -> Rescored | Copied:
    """Score the documents that `index` holds, beside its writers. After any failure, call it again.

    By default those that are out of date are scored in place, by the cluster or, given the `model`, here.
    With `to`, all are copied into a new index that then takes the name and aliases of the old, and `rollback`
    returns to the old one, later writes included. Both block writes for their last pass, for at most
    `max_block` seconds at a time. `rate` limits the documents written per second.
    """
    if to is not None and rollback:
        raise InputError("--to and --rollback are opposites; give one of them")
    if model is not None and (to is not None or rollback):
        raise InputError("a copy keeps client-side scores as they are; run the job in place with --model")
    for option, value in (("--rate", rate), ("--max-block", max_block)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option} is {value:g}; give a number above 0")
    start = time.monotonic()
    cluster = connect(client)
    recover(cluster)
    result: Rescored | Copied
    if to is not None:
        result = move(cluster, index, to, rate=rate, max_block=max_block)
    elif rollback:
        result = roll_back(cluster, index, rate=rate, max_block=max_block)
    else:
        result = _in_place(cluster, index, rate, model)
    result.seconds = time.monotonic() - start
    return result


def _in_place(cluster: Cluster, name: str, rate: float | None, model: "SurpriseModel | None") -> Rescored:
    found = describe_all(cluster, name)
    indices = [(index, installed) for index in found if (installed := index.installed)]
    if not indices:
        raise fields.not_installed(name)
    for index, installed in indices:
        _require_scorable(index, installed, model)
    for index in found:
        if not index.installed:
            log.warning("No model is installed on %s, so it is left as it is.", index.name)
    result = Rescored()
    for index, installed in indices:
        with locked(cluster, index.name) as holding:
            recover_index(holding, index.name)
            index = with_retries(partial(describe_again, holding, index))
            if model:
                rescore_here(holding, index, installed, model, result, rate=rate)
            else:
                rescore(holding, index, result, rate=rate)
            with_retries(partial(refresh, holding, index.name))
            result.failed += with_retries(partial(count, holding, index.name, fields.failed(installed)))
    return result


def _require_scorable(index: Index, installed: fields.Installation, model: "SurpriseModel | None") -> None:
    index.require_whole_source()
    again = f"`serendex install DIR --index {index.name}`"
    if model and model.id != installed.model:
        raise InputError(
            f"{index.name} has model {installed.model} installed, not {model.id}; first run {again}"
        )
    if installed.client_side and model is None:
        raise InputError(f"{index.name} is scored on the client's side; give the model's folder with --model")
    if not installed.client_side and index.settings.get("index.final_pipeline") != installed.final_pipeline:
        raise ClusterError(f"the scoring pipeline is no longer attached to {index.name}; run {again} again")
