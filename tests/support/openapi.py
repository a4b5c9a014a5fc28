"""Checks a request against Elastic's OpenAPI descriptions, which lie in the folder SERENDEX_DATA/engine.

As published they let misspelt keys through and refuse some valid bodies, so each schema is adjusted first.
"""

import gzip
import json
import os
import re
from functools import cache, reduce
from pathlib import Path

from jsonschema import Draft7Validator, ValidationError, validators
from jsonschema.exceptions import best_match

STACK = "elasticsearch-8.17"
SERVERLESS = "elasticsearch-serverless-9.5"

_DATA = os.environ.get("SERENDEX_DATA")
_EVERYWHERE = {"filter_path", "pretty", "human", "error_trace"}
_LITERAL = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?")
_SCALAR = {"type": ["string", "number", "boolean"]}
# What Elasticsearch documents and the descriptions leave out: short forms such as {"term": {"size": "S"}},
# objects whose keys are field names, a single function written into function_score itself, and `aggs`.
_SHORT_FORMS = re.compile(
    "(Term|Match|MatchPhrase|MatchBoolPrefix|Prefix)Query|Script|FieldSort|FieldAndFormat"
)
_KEYED_BY_FIELD = re.compile(r"TermsQuery|SortOptions|\w*DecayFunction\w*|Geo\w+(Query|Sort)|ShapeQuery")
_BULK_VERBS_WITH_A_BODY = {"index", "create", "update"}


def available():
    return bool(_DATA) and _file(STACK).exists()


def violations(method, path, params=None, body=None, *, must_exist_in=STACK):
    """What either description has against a request. Only `must_exist_in` has to know the endpoint."""
    found = []
    for name in (STACK, SERVERLESS):
        # Otherwise the serverless description stands for version 9, which has all the index settings.
        description = _description(name, checks_settings=name in (STACK, must_exist_in))
        if operation := description.operation(method, path):
            found += [f"{name}: {fault}" for fault in description.faults(operation, params or {}, body)]
        elif name == must_exist_in:
            found.append(f"{name}: no such endpoint")
    return [f"{method} {path}: {fault}" for fault in found]


def _file(name):
    return Path(_DATA, "engine", f"{name}.openapi.json.gz")


@cache
def _description(name, *, checks_settings):
    return _Description(json.loads(gzip.decompress(_file(name).read_bytes())), checks_settings)


def _at_most_one(_validator, keys, instance, _schema):
    if isinstance(instance, dict) and len(given := [key for key in keys if key in instance]) > 1:
        yield ValidationError(f"only one of {given} may be given")


def _reference(validator, link, instance, _schema):
    yield from validator.descend(instance, link())


def _settings(validator, schema, instance, _schema):
    """Settings may be spelt with dots and given as strings, and null resets one."""
    tree = {}
    for name, value in instance.items():
        *parents, last = name.split(".")
        if value is not None:
            branch = reduce(lambda node, key: node.setdefault(key, {}), parents, tree)
            branch[last] = (
                json.loads(value) if isinstance(value, str) and _LITERAL.fullmatch(value) else value
            )
    yield from validator.descend(tree, schema)


_Validator = validators.extend(
    Draft7Validator, {"atMostOne": _at_most_one, "link": _reference, "settings": _settings}
)


class _Description:
    def __init__(self, document, checks_settings):
        self._document, self._checks_settings = document, checks_settings
        self._linked = cache(self._adjust_named)
        # A name never starts with an underscore, so /_search is not taken for /{index}.
        self._routes = [
            (
                re.compile(
                    re.sub(r"\{\w+\}", r"(?:_all|[^_/][^/]*)", re.sub(r"\{(task_)?id\}", "[^/]+", template))
                ),
                methods,
            )
            for template, methods in sorted(document["paths"].items(), key=lambda item: item[0].count("{"))
        ]

    def operation(self, method, path):
        matches = (methods.get(method.lower()) for route, methods in self._routes if route.fullmatch(path))
        return next(filter(None, matches), None)

    def faults(self, operation, params, body):
        declared = [self._resolve(each) for each in operation.get("parameters", [])]
        allowed = {each["name"]: each["schema"] for each in declared if each["in"] == "query"}
        for name, value in params.items():
            if name not in allowed.keys() | _EVERYWHERE:
                yield f"unknown parameter {name}"
            elif name in allowed and all(self._errors(allowed[name], form) for form in _readings(value)):
                yield f"parameter {name} cannot be {value}"
        content = self._resolve(operation.get("requestBody", {})).get("content")
        if body is not None and not content:
            yield "takes no body"
        elif body is not None:
            schema = next(iter(content.values()))["schema"]
            for part, part_schema in self._parts(operation, schema, body):
                yield from self._errors(part_schema, part)

    def _parts(self, operation, schema, body):
        """Each line of NDJSON against its own schema: a document's would let any line pass."""
        if not isinstance(body, list):
            yield body, schema
            return
        items = self._resolve(schema["items"])
        header, payload, *_ = items.get("oneOf") or items["anyOf"]
        lines = iter(body)
        for line in lines:
            yield line, header
            if not operation["operationId"].startswith("bulk") or "update" in line:
                yield next(lines), payload
            elif _BULK_VERBS_WITH_A_BODY & line.keys():
                next(lines)

    def _errors(self, schema, value):
        error = best_match(_Validator(self._adjust(schema)).iter_errors(value))
        return [f"{error.json_path}: {error.message[:300]}"] if error else []

    def _resolve(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/", 3)
            node = self._document["components"][section][name]
        return node

    def _adjust_named(self, reference):
        name, node = re.split("[.:]", reference)[-1], self._resolve({"$ref": reference})
        if name == "FunctionScoreQuery":
            node = {"allOf": [node, {"$ref": reference.replace(name, "FunctionScoreContainer")}]}
        schema = self._adjust(node)
        if name == "SourceFilter":
            return {"anyOf": [{"type": ["string", "array"], "items": {"type": "string"}}, schema]}
        if name == "IndexSettings":
            return {"settings": schema | {"additionalProperties": False}} if self._checks_settings else {}
        if _KEYED_BY_FIELD.fullmatch(name):
            return schema | {"additionalProperties": True}
        return {"anyOf": [_SCALAR, schema]} if _SHORT_FORMS.fullmatch(name) else schema

    def _adjust(self, node):
        if "$ref" in node:
            schema = {"link": lambda: self._linked(node["$ref"])}
        elif len(node.get("allOf", ())) == 1:
            schema = self._adjust(node["allOf"][0])
        elif choices := node.get("oneOf") or node.get("anyOf"):
            schema = self._choice(choices, node.get("discriminator"))
        elif "allOf" in node or node.get("type") == "object":
            schema = self._object(node)
        elif node.get("type") == "array":
            schema = {"type": "array", "items": self._adjust(node.get("items", {}))}
        elif node.get("type") == "string" and "enum" not in node:
            schema = {"type": ["string", "number"]}  # Elasticsearch reads a slice's id of 0 as "0".
        else:
            schema = {key: node[key] for key in ("type", "enum") if key in node}
        return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") else schema

    def _choice(self, choices, discriminator):
        """The alternatives overlap, so one match is enough. Trying only the named one keeps it quick."""
        if not discriminator:
            return {"anyOf": [self._adjust(choice) for choice in choices]}
        key = discriminator["propertyName"]
        branches = []
        for choice in choices:
            tags = [
                part["properties"][key] for part in self._members(choice) if key in part.get("properties", {})
            ]
            branches.append(
                {
                    "if": {"properties": {key: self._adjust(tags[-1]) if tags else {}}},
                    "then": self._adjust(choice),
                    "else": False,
                }
            )
        return {"anyOf": branches}

    def _members(self, node):
        node = self._resolve(node)
        return (
            [member for part in node["allOf"] for member in self._members(part)]
            if "allOf" in node
            else [node]
        )

    def _object(self, node):
        members = self._members(node)
        if members == [node] and not node.keys() & {"properties", "additionalProperties"}:
            return {}  # How the descriptions write "any value", as for a script's parameters.
        schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
        for member in members:
            properties = member.get("properties", {})
            schema["properties"] |= {key: self._adjust(value) for key, value in properties.items()}
            schema["required"] += member.get("required", [])
            if extra := member.get("additionalProperties"):
                schema["additionalProperties"] = self._adjust(extra) if isinstance(extra, dict) else extra
            if "aggregations" in properties:
                schema["properties"]["aggs"] = schema["properties"]["aggregations"]
            if member.get("maxProperties") == 1 and properties:
                schema["atMostOne"] = list(properties)
        return schema


def _readings(text):
    """What a parameter's text may stand for."""
    yield text
    yield text.split(",")
    if _LITERAL.fullmatch(text):
        yield json.loads(text)
