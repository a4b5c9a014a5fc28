"""The search template that `install` stores, so that applications in any language get boosted results."""

import json
from collections.abc import Sequence
from typing import Any

from serendex_indexer.multiplier import STRENGTH, multiplied, rescorer, window_for

_DEFAULTS = {"strength": STRENGTH, "window_size": window_for(STRENGTH), "from": 0, "size": 10}


def template_id(index: str) -> str:
    return f"serendex-{index}"


def template(fields: Sequence[str], *, prefix: str) -> dict[str, Any]:
    """The body for `PUT /_scripts/{id}`.

    Optional parameters: `text`, `filter` (a query), `strength` (0 or more), `window_size`, `from`, `size`.
    """
    allowed = '"filter":[{{#filter}}{{#toJson}}filter{{/toJson}}{{/filter}}]'
    match = _json({"multi_match": {"query": "{{text}}", "fields": list(fields), "lenient": True}})
    multiplier = multiplied(None, STRENGTH, prefix)
    rescore = _json(rescorer(multiplier, window=window_for(STRENGTH)))
    # With no text all hits tie, so the multiplier is the whole ranking and no window would do.
    with_text = f'"query":{{"bool":{{"must":[{match}],{allowed} }} }},"rescore":{rescore}'
    without_text = f'"query":{{"bool":{{"must":[{_json(multiplier)}],{allowed} }} }}'
    source = (
        '{"from":0,"size":10,' + _section("#", "text", with_text) + _section("^", "text", without_text) + " }"
    )
    for key, name in [("factor", "strength"), ("window_size",) * 2, ("from",) * 2, ("size",) * 2]:
        source = source.replace(f'"{key}":{_DEFAULTS[name]}', f'"{key}":{_parameter(name)}')
    return {"script": {"lang": "mustache", "source": source}}


def _json(clause: dict[str, Any]) -> str:
    return json.dumps(clause, separators=(",", ":"))


def _section(sign: str, name: str, content: str) -> str:
    return "{{" + sign + name + "}}" + content + "{{/" + name + "}}"


def _parameter(name: str) -> str:
    return "{{" + name + "}}" + _section("^", name, str(_DEFAULTS[name]))
