"""The search template that `install` stores, so that applications in any language get boosted results."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from serendex_indexer.matching import Matcher, searchable_fields
from serendex_indexer.multiplier import GAIN, STRENGTH, THRESHOLD, Boost, Clause, lift_function, rescore_step


def template_id(index: str) -> str:
    return f"serendex-{index}"


def template(
    fields: Sequence[str], *, prefix: str, mappings: Iterable[Mapping[str, Any]] = ()
) -> dict[str, Any]:
    """The body for `PUT /_scripts/{id}`. The indices' `mappings` reveal nested and semantic fields.

    Optional parameters: `text`, `filter` (a query), `strength` (0 or more), `window_size`, `from`, `size`.
    """
    matcher = Matcher.of(fields, (field for each in mappings for field in searchable_fields(each)))
    window = Boost(STRENGTH, prefix).window
    among = matcher.all_words("{{text}}") if matcher.lexical else None
    step = rescore_step(_multiplier(prefix, among), window=window)
    with_text = {
        "query": _filtered(matcher.all_words_first("{{text}}")),
        "rescore": {"window_size": "<window_size>", "query": {**step["query"], "rescore_query_weight": GAIN}},
    }
    # With no text all hits tie, so the multiplier is the whole ranking and no window would do.
    without_text = {"query": _filtered(_multiplier(prefix, None))}
    source = _section("#", "text", _body(with_text)) + _section("^", "text", _body(without_text))
    # A quoted "<name>" stands for a parameter that is not a string, which JSON cannot spell.
    for name, default in {"strength": STRENGTH, "window_size": window, "from": 0, "size": 10}.items():
        source = source.replace(f'"<{name}>"', "{{" + name + "}}" + _section("^", name, str(default)) + " ")
    source = source.replace('"<filter>"', _section("#", "filter", _section("#", "toJson", "filter")))
    return {"script": {"lang": "mustache", "source": source}}


def _multiplier(prefix: str, among: Clause | None) -> Clause:
    """`Boost`'s multiplier, divided by GAIN. Mustache has no arithmetic, so the engine does all of it."""
    scale, lift = 1 / -math.log(THRESHOLD), lift_function(prefix, among)
    product = _summed([{"weight": 1 / GAIN / scale}, {**lift, "weight": "<strength>"}], boost=scale)
    least = _summed(
        [{"weight": "<strength>"}, {**lift, "weight": scale / GAIN}], query=product, boost_mode="min"
    )
    return _summed([{"weight": 1 / GAIN}], query=least, boost_mode="max")


def _summed(functions: list[Clause], **settings: Any) -> Clause:
    return {"function_score": {"functions": functions, "score_mode": "sum", **settings}}


def _filtered(query: Clause) -> Clause:
    return {"bool": {"must": [query], "filter": ["<filter>"]}}


def _body(parts: Mapping[str, Any]) -> str:
    # The spaces keep JSON's braces apart from Mustache's.
    return f" {json.dumps({'from': '<from>', 'size': '<size>', **parts})} "


def _section(sign: str, name: str, content: str) -> str:
    return "{{" + sign + name + "}}" + content + "{{/" + name + "}}"
