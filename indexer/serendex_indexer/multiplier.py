"""The boost formula as query clauses, for `boost`, the searches and the stored search template.

    strength > 0:  relevance × max(1, min(lift + gain, 1 + gain × lift)), where gain = GAIN × strength
    strength < 0:  relevance × (1 + |strength| × (1 − surprise))

The lift is ln(surprise / THRESHOLD) / ln(1 / THRESHOLD). It runs almost straight from 0 at THRESHOLD to 1 at
a surprise of 1, and is 0 below THRESHOLD. So the most surprising hit gets 1 + gain. Up to a gain of 1, more
strength lifts more documents, from 3% at the default to 10%; beyond that it lifts the same ones further.

The multiplier is never under 1, and is exactly 1 for an unscored document. So a hit inside a rescore window
never falls behind one outside it, which keeps paging exact across the window's edge.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from serendex_models.errors import InputError

Clause = dict[str, Any]
Form = Literal["multiply", "saturation", "log", "sigmoid", "linear"]

STRENGTH = 0.2
MAX_STRENGTH = 1000

# Both were chosen on the foods of benchmarks/ranking/boost.py. Under the threshold few documents are real
# surprises. With this gain, the default strength gives surprises under three of a broad query's first ten.
THRESHOLD = 0.9
GAIN = 1.5

# The default strength gets the smallest window, whose cost is small beside the query's own.
_WINDOW_PER_STRENGTH = 500
_SMALLEST_WINDOW = 100
_LARGEST_WINDOW = 1000

# The engine refuses a negative function value, which rounding could produce at the threshold itself.
_MARGIN = 1e-5

# No built-in function both falls as a field rises and accepts an index that lacks the field.
_ORDINARINESS = (
    "doc.containsKey(params.field) && doc[params.field].size() > 0"
    " ? 1 + params.strength * Math.max(0, 1 - doc[params.field].value) : 1"
)

# Pivots are fixed because the engine's own is estimated shard by shard. 0.5 is the median surprise.
_ADDITIVE: dict[str, dict[str, float]] = {
    "saturation": {"pivot": 0.5},
    "log": {"scaling_factor": 1},
    "sigmoid": {"pivot": 0.75, "exponent": 4},
    "linear": {},
}


@dataclass(frozen=True)
class Boost:
    """One boost's settings.

    Where a method takes `among`, a positive multiplier lifts only the hits that match that filter.
    """

    strength: float
    prefix: str
    form: Form = "multiply"
    gain: float = GAIN

    def __post_init__(self) -> None:
        if not isinstance(self.strength, int | float) or not abs(self.strength) <= MAX_STRENGTH:
            raise InputError(
                f"strength must be a number from -{MAX_STRENGTH} to {MAX_STRENGTH}, not {self.strength!r}"
            )
        if self.form != "multiply" and self.form not in _ADDITIVE:
            raise InputError(f"there is no form {self.form!r}; choose multiply, {', '.join(_ADDITIVE)}")
        if self.form != "multiply" and self.strength < 0:
            raise InputError(
                f"the {self.form} form can only add; a negative strength needs the multiply form"
            )

    @property
    def window(self) -> int:
        """A stronger boost lifts hits from further down. Following `from` or `size` would shift the pages."""
        return min(max(round(_WINDOW_PER_STRENGTH * abs(self.strength)), _SMALLEST_WINDOW), _LARGEST_WINDOW)

    @property
    def gentle(self) -> "Boost":
        """For a ranking with no words to check, such as kNN, where only the score says what was asked for."""
        return replace(self, gain=1)

    @property
    def threshold(self) -> float:
        """The surprise from which a hit rises."""
        return float(round(THRESHOLD ** min(self.gain * self.strength, 1), 6))

    @property
    def lift_weight(self) -> float:
        """The weight of `lift_function`."""
        return round(max(self.gain * self.strength, 1) / -math.log(THRESHOLD), 6)

    def rescore(self, among: Clause | None = None, *, window: int | None = None) -> Clause:
        """A rescore step that boosts each shard's best hits."""
        size = self.window if window is None else window
        if self.form != "multiply":
            return rescore_step(self._feature(), window=size, mode="total")
        # A hit that does not match keeps its score. This is faster than `among` as the function's filter.
        matching = {"query": {"constant_score": {"filter": among}}} if among and self.strength > 0 else {}
        return rescore_step({"function_score": {**matching, **self._multiplier(None)}}, window=size)

    def around(self, query: Clause, among: Clause | None = None) -> Clause:
        """`query` with every match boosted."""
        if self.form == "multiply":
            return {"function_score": {"query": query, **self._multiplier(among)}}
        return {"bool": {"must": [query], "should": [self._feature()]}}

    def _multiplier(self, among: Clause | None) -> Clause:
        functions: list[Clause]
        if self.strength >= 0:
            lift = lift_function(self.prefix, among, self.threshold)
            functions = [{"weight": 1}, {**lift, "weight": self.lift_weight}]
        else:
            params = {"field": f"{self.prefix}.score", "strength": -self.strength}
            functions = [{"script_score": {"script": {"source": _ORDINARINESS, "params": params}}}]
        return {"functions": functions, "score_mode": "sum"}

    def _feature(self) -> Clause:
        shape = {self.form: dict(_ADDITIVE[self.form])}
        return {"rank_feature": {"field": f"{self.prefix}.rank", "boost": self.strength, **shape}}


def lift_function(prefix: str, among: Clause | None, threshold: float = THRESHOLD) -> Clause:
    """ln(surprise / threshold) for the surprising hits. It needs no script, and accepts an unmapped field."""
    field = f"{prefix}.score"
    surprising = {"range": {field: {"gte": round(threshold + _MARGIN, 6)}}}
    return {
        "filter": {"bool": {"filter": [surprising, among]}} if among else surprising,
        "field_value_factor": {"field": field, "factor": 1 / threshold, "modifier": "ln", "missing": 1},
    }


def rescore_step(query: Mapping[str, Any], *, window: int, mode: str = "multiply") -> Clause:
    """A rescore step that combines `query`'s score with that of each shard's best `window` hits."""
    return {"window_size": window, "query": {"rescore_query": query, "score_mode": mode}}


def boosted_query(clause: Any, prefix: str) -> Any | None:
    """If a `Boost` built this clause, the query inside it."""
    field = f"{prefix}.score"
    match clause:
        case {"function_score": {"functions": [{"weight": 1}, {"field_value_factor": factor}]} as settings}:
            return settings.get("query", {"match_all": {}}) if factor.get("field") == field else None
        case {
            "function_score": {"functions": [{"script_score": {"script": {"source": source}}}]} as settings
        }:
            return settings.get("query", {"match_all": {}}) if source == _ORDINARINESS else None
        case {"bool": {"must": [query], "should": [feature], **others}} if not others:
            return query if _is_feature(feature, prefix) else None
    return None


def is_boost_step(step: Any, prefix: str) -> bool:
    """Whether a `Boost` built this rescore step."""
    match step:
        case {"query": {"rescore_query": query}}:
            return _is_feature(query, prefix) or boosted_query(query, prefix) is not None
    return False


def _is_feature(clause: Mapping[str, Any], prefix: str) -> bool:
    return bool(clause.get("rank_feature", {}).get("field") == f"{prefix}.rank")
