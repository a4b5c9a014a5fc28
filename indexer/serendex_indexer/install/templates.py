"""The templates that will make the next index of a rolling alias or data stream."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index
from serendex_indexer.fields import META_KEY, Installation
from serendex_indexer.install.change import Change
from serendex_indexer.install.mapping import Json
from serendex_models.progress import log


@dataclass(frozen=True)
class _Stored:
    """A composable or legacy template as the cluster holds it."""

    name: str
    body: Json
    legacy: bool

    @property
    def content(self) -> Json:
        """The part that holds settings and mappings."""
        return self.body if self.legacy else self.body.get("template", {})

    @property
    def note(self) -> Json:
        """What `install` wrote down about the template itself."""
        note: Json = self.content.get("mappings", {}).get("_meta", {}).get(META_KEY, {}).get("template", {})
        return note

    def matches(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.body["index_patterns"])


@dataclass(frozen=True)
class Template:
    """The last three attributes are what a new index gets, from this template and those under it."""

    stored: _Stored
    target: str
    mappings: Json
    final_pipeline: str | None
    settings: Json
    """By dotted name."""

    def __str__(self) -> str:
        return f"{'legacy ' if self.stored.legacy else ''}template {self.stored.name}"

    @property
    def installed(self) -> Installation | None:
        return Installation.from_mappings(self.stored.content.get("mappings", {}))

    def installing(self, installed: Installation, properties: Mapping[str, Json]) -> list[Change]:
        content = self._as_found(installed.previous_pipeline)
        note = {"target": self.target, "inherited": _final_pipeline(content) is None}
        mappings = content.setdefault("mappings", {})
        mappings.setdefault("properties", {})[installed.prefix] = {"properties": dict(properties)}
        mappings.setdefault("_meta", {})[META_KEY] = {**installed.to_meta(), "template": note}
        if installed.final_pipeline:
            content.setdefault("settings", {}).setdefault("index", {})["final_pipeline"] = (
                installed.final_pipeline
            )
        return self._writing(f"add the fields and the model to {self}", content)

    def uninstalling(self, previous: str | None) -> list[Change]:
        return self._writing(f"restore {self}", self._as_found(previous))

    def _as_found(self, previous: str | None) -> Json:
        """The template's content without anything that an earlier install added."""
        content = copy.deepcopy(self.stored.content)
        if installed := self.installed:
            _remove(content, "mappings", "properties", installed.prefix)
            _remove(content, "mappings", "_meta", META_KEY)
            if installed.final_pipeline and _final_pipeline(content) == installed.final_pipeline:
                content["settings"]["index"]["final_pipeline"] = previous
                if self.stored.note.get("inherited"):
                    _remove(content, "settings", "index", "final_pipeline")
        return content

    def _writing(self, description: str, content: Json) -> list[Change]:
        if content == self.stored.content:
            return []
        if self.stored.legacy:
            return [Change(description, "PUT", path("_template", self.stored.name), content)]
        # Elasticsearch reports when a template was made and changed, and refuses to be told.
        body = {
            key: value for key, value in self.stored.body.items() if not re.match("(created|modified)_", key)
        }
        body["template"] = content
        if not content:
            del body["template"]
        return [Change(description, "PUT", path("_index_template", self.stored.name), body)]


def find_templates(cluster: Cluster, target: str, indices: Sequence[Index]) -> list[Template]:
    """The templates that serve only the target. An index named outright does not roll, so it has none."""
    names = {index.data_stream or index.name for index in indices if index.name not in target.split(",")}
    if not names:
        return []
    stored = _stored(cluster)
    winners = {winner.name: winner for name in sorted(names) if (winner := _winner(stored, name))}
    templates = []
    for winner in winners.values():
        if winner.note.get("target") != target and (others := _also_serves(cluster, winner, stored, names)):
            log.warning(
                "Template %s also serves %s, so it is left alone: the next index of %s will not be scored. "
                "Give %s a template of its own, or name a pattern that covers them all.",
                *(winner.name, others, target, target),
            )
        else:
            served = next(name for name in sorted(names) if _winner(stored, name) is winner)
            content = _resolved(cluster, winner, [other for other in stored if other.matches(served)])
            mappings, settings = content.get("mappings", {}), _dotted(content.get("settings", {}))
            templates.append(Template(winner, target, mappings, _final_pipeline(content), settings))
    return templates


def template_for(cluster: Cluster, name: str) -> str | None:
    """The name of the template that a new index of this name would get."""
    winner = _winner(_stored(cluster), name)
    return winner.name if winner else None


def _stored(cluster: Cluster) -> list[_Stored]:
    """Every template, each outranking those after it."""
    reply = cluster.request("GET", "/_index_template", missing_ok=True) or {"index_templates": []}
    legacy = {} if cluster.engine.serverless else cluster.request("GET", "/_template")
    stored = [_Stored(entry["name"], entry["index_template"], False) for entry in reply["index_templates"]]
    stored += [_Stored(name, body, True) for name, body in legacy.items()]
    return sorted(
        stored, key=lambda one: (one.legacy, -one.body.get("order" if one.legacy else "priority", 0))
    )


def _winner(stored: Sequence[_Stored], name: str) -> _Stored | None:
    return next((template for template in stored if template.matches(name)), None)


def _also_serves(
    cluster: Cluster, template: _Stored, stored: Sequence[_Stored], names: set[str]
) -> str | None:
    """Something of another series that gets its settings from this template."""
    patterns = template.body["index_patterns"]
    if template.body.get("_meta", {}).get("managed") or any(pattern.startswith("*") for pattern in patterns):
        return ", ".join(patterns)
    # The star keeps a pattern that is a plain name from failing where nothing has that name.
    reply = cluster.request("GET", path("_resolve", "index", ",".join(f"{p.rstrip('*')}*" for p in patterns)))
    series = {_series(name) for name in names}
    others = [stream["name"] for stream in reply["data_streams"] if stream["name"] not in names]
    others += [index["name"] for index in reply["indices"] if _series(index["name"]) not in series]
    return next((name for name in others if _winner(stored, name) is template), None)


def _series(name: str) -> str:
    """A name without the date and number that rolling changes."""
    return name.rstrip("0123456789.-_")


def _resolved(cluster: Cluster, winner: _Stored, matching: Sequence[_Stored]) -> Json:
    if not winner.legacy:
        content: Json = cluster.request("POST", path("_index_template", "_simulate", winner.name))["template"]
        return content
    # Every legacy template that matches applies, the highest order last.
    contents = [template.content for template in reversed(matching)]
    settings = {key: value for content in contents for key, value in _index_settings(content).items()}
    fields = {
        k: v for content in contents for k, v in content.get("mappings", {}).get("properties", {}).items()
    }
    return {"settings": {"index": settings}, "mappings": {"properties": fields}}


def _index_settings(content: Mapping[str, Any]) -> Json:
    settings: Json = content.get("settings", {}).get("index", {})
    return settings


def _dotted(tree: Json, parent: str = "") -> Json:
    flat: Json = {}
    for key, value in tree.items():
        flat |= _dotted(value, f"{parent}{key}.") if isinstance(value, dict) else {parent + key: value}
    return flat


def _final_pipeline(content: Mapping[str, Any]) -> str | None:
    return _index_settings(content).get("final_pipeline")


def _remove(tree: Json, key: str, *rest: str) -> None:
    """Delete a nested key, and the parents that this leaves empty."""
    if rest and key in tree:
        _remove(tree[key], *rest)
    if not (rest and tree.get(key)):
        tree.pop(key, None)
