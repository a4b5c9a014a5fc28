"""The boost formula as query clauses. The rank functions and the stored search template are both built on it.

    strength > 0:  relevance × (1 + strength × surprise)
    strength < 0:  relevance × (1 + |strength| × (1 − surprise))

The multiplier is never under 1, and is exactly 1 for an unscored document. So a hit inside a rescore window
never falls behind one outside it, which is what keeps paging exact across the window's edge.
"""

from collections.abc import Mapping
from typing import Any, Literal

Clause = dict[str, Any]
Form = Literal["multiply", "saturation", "log", "sigmoid", "linear"]

STRENGTH = 0.2
_WINDOW_PER_STRENGTH = 500
_SMALLEST_WINDOW = 100
_LARGEST_WINDOW = 1000

# No built-in function both falls as a field rises and accepts an index that lacks the field.
_ORDINARINESS = (
    "doc.containsKey(params.field) && doc[params.field].size() > 0"
    " ? 1 + params.strength * Math.max(0, 1 - doc[params.field].value) : 1"
)


def multiplied(query: Mapping[str, Any] | None, strength: float, prefix: str) -> Clause:
    """`query` with every match's score multiplied. With no query, the multiplier itself is the score."""
    field = f"{prefix}.score"
    functions: list[Clause]
    if strength >= 0:
        functions = [
            {"weight": 1},
            {"field_value_factor": {"field": field, "factor": strength, "missing": 0}},
        ]
    else:
        script = {"source": _ORDINARINESS, "params": {"field": field, "strength": -strength}}
        functions = [{"script_score": {"script": script}}]
    inner = {} if query is None else {"query": query}
    return {"function_score": {**inner, "functions": functions, "score_mode": "sum"}}


def rescorer(query: Mapping[str, Any], *, window: int, mode: str = "multiply") -> Clause:
    """A rescore clause that combines `query`'s score with that of each shard's best `window` hits."""
    return {"window_size": window, "query": {"rescore_query": query, "score_mode": mode}}


def window_for(strength: float) -> int:
    """A stronger boost lifts hits from further down. Following `from` or `size` would shift the pages."""
    return min(max(round(_WINDOW_PER_STRENGTH * abs(strength)), _SMALLEST_WINDOW), _LARGEST_WINDOW)
