"""One boost's settings, and the clauses that apply it to a query or to a rescore window."""

from dataclasses import dataclass
from typing import Any

from serendex.query.bodies import Body, scores_zero
from serendex_indexer.multiplier import Clause, Form, multiplied, rescorer
from serendex_models.errors import InputError

MAX_STRENGTH = 1000

# Pivots are fixed because the engine's own is estimated shard by shard. 0.5 is the median surprise.
ADDITIVE: dict[str, dict[str, float]] = {
    "saturation": {"pivot": 0.5},
    "log": {"scaling_factor": 1},
    "sigmoid": {"pivot": 0.75, "exponent": 4},
    "linear": {},
}

# These place hand-picked documents by giving them huge scores, which a boost must leave alone.
_CURATED = ("pinned", "rule")


@dataclass(frozen=True)
class Lift:
    strength: float
    form: Form
    prefix: str

    def __post_init__(self) -> None:
        if not isinstance(self.strength, int | float) or not abs(self.strength) <= MAX_STRENGTH:
            raise InputError(
                f"strength must be a number from -{MAX_STRENGTH} to {MAX_STRENGTH}, not {self.strength!r}"
            )
        if self.form != "multiply" and self.form not in ADDITIVE:
            raise InputError(f"there is no form {self.form!r}; choose multiply, {', '.join(ADDITIVE)}")
        if self.form != "multiply" and self.strength < 0:
            raise InputError(
                f"the {self.form} form can only add; a negative strength needs the multiply form"
            )

    def rescorer(self, window: int) -> Clause:
        if self.form == "multiply":
            return rescorer(multiplied(None, self.strength, self.prefix), window=window)
        return rescorer(self._feature(), window=window, mode="total")

    def apply_to_query(self, holder: Body) -> None:
        """Boost every match of a search body's, or a standard retriever's, query in place."""
        holder["query"] = self._lifted(holder.get("query") or {"match_all": {}}, holder.get("min_score"))

    @staticmethod
    def keeps_order_of(query: Clause | None) -> bool:
        """Whether the query fixes the order of some hits, which a rescore would shuffle."""
        return any(kind in (query or ()) for kind in _CURATED)

    def _lifted(self, query: Clause, min_score: float | None) -> Clause:
        kind, settings = next(iter(query.items()))
        if kind in _CURATED:
            return {kind: {**settings, "organic": self._lifted(settings["organic"], min_score)}}
        if kind == "hybrid":  # OpenSearch wants it outermost.
            return {kind: {**settings, "queries": [self._lifted(part, None) for part in settings["queries"]]}}
        if min_score is not None:  # Judged before the boost, or the boost would let more documents in.
            query = {"function_score": {"query": query, "min_score": min_score}}
        elif self.form == "multiply" and scores_zero(query):
            query = {"constant_score": {"filter": query}}
        if self.form == "multiply":
            return multiplied(query, self.strength, self.prefix)
        return {"bool": {"must": [query], "should": [self._feature()]}}

    def _feature(self) -> dict[str, Any]:
        shape = {self.form: dict(ADDITIVE[self.form])}
        return {"rank_feature": {"field": f"{self.prefix}.rank", "boost": self.strength, **shape}}
