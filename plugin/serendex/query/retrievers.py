"""Boosting for Elasticsearch's retrievers, which take no top-level `query` or `rescore`."""

from serendex.query.bodies import Body, as_list, sorts_by_score
from serendex.query.lift import Lift
from serendex_models.errors import InputError

# These rank by their children's scores. A reranker replaces them, so boosting its child would not show.
_FOLLOW_CHILDREN = ("rrf", "linear", "rule", "pinned", "diversify")
_DEFAULT_RANK_WINDOW = 10


def lift_retriever(retriever: Body, lift: Lift) -> Body:
    """Boost the tree where relevance is first scored; failing that, on top (Elasticsearch 8.18 and later)."""
    if _lift_within(retriever, lift):
        return retriever
    kind, settings = next(iter(retriever.items()))
    if kind == "standard":
        raise InputError(
            "this retriever is sorted by something other than relevance, so a boost would change nothing; "
            "put _score in its sort, or send it without boosting"
        )
    window = settings.get("rank_window_size", _DEFAULT_RANK_WINDOW)
    return {"rescorer": {"retriever": retriever, "rescore": lift.rescorer(window)}}


def _lift_within(retriever: Body, lift: Lift) -> bool:
    """Boost in place, and say whether anything could be. A knn child keeps its own order."""
    kind, settings = next(iter(retriever.items()))
    if kind == "standard" and sorts_by_score(settings.get("sort") or "_score"):
        lift.apply_to_query(settings)
        return True
    if kind == "rescorer":
        theirs = as_list(settings["rescore"])
        settings["rescore"] = [*theirs, lift.rescorer(theirs[-1].get("window_size", _DEFAULT_RANK_WINDOW))]
        return True
    if kind not in _FOLLOW_CHILDREN:
        return False
    children = as_list(settings.get("retrievers") or settings.get("retriever"))
    # A weighted child is wrapped in {"retriever": ..., "weight": ...}.
    lifted = [_lift_within(child.get("retriever", child), lift) for child in children]
    return any(lifted)
