"""A pytest plugin: a test fails if Serendex sent a request that Elasticsearch's descriptions do not allow.

It is active where SERENDEX_DATA names the folder that holds them. Elasticsearch's side of each branch is
reached with `posing`, which has OpenSearch stand in for it.
"""

import json
import sys
from dataclasses import replace

import pytest

from serendex_indexer.cluster.connection import Cluster, Engine
from tests.support import openapi
from tests.support.jobs import intercepted, matches

ELASTICSEARCH = Engine(opensearch=False, version=(8, 17, 0))
SERVERLESS = Engine(opensearch=False, version=(8, 11, 0), serverless=True)

# Sent only once the cluster is known to be OpenSearch.
_OPENSEARCH_ONLY = (b"knn_vector", b"/_cat/plugins")
# OpenSearch's own words, which come back to it in the copy of an index or template that it described.
_ECHOED = {"index.replication.type", "timestamp_field"}
_sent = {}
_checked = set()


def posing(cluster, engine):
    """The cluster as `engine`. OpenSearch has no dense_vector, so that alone is exchanged on the way."""
    if not cluster.engine.opensearch:
        result = Cluster(cluster.transport)
    else:

        def hook(request, send):
            if request.path == "/_security/user/_has_privileges":
                return 200, {"has_all_requested": True}
            if b'"dense_vector"' in (request.body or b""):
                request = replace(
                    request, body=json.dumps(json.loads(request.body, object_hook=_plain_floats)).encode()
                )
            return send(request)

        result = intercepted(cluster, hook)
    result.engine = engine
    return result


def answering(cluster, pattern, status, answer):
    """The cluster, except that requests that match `pattern` ("GET /path body...") get this answer."""
    return intercepted(
        cluster, lambda request, send: (status, answer) if matches(request, pattern) else send(request)
    )


def editing(cluster, pattern, edit):
    """The cluster, with `edit(answer)` changing in place its real answers to the requests that match."""

    def hook(request, send):
        status, answer = send(request)
        if status < 300 and matches(request, pattern):
            edit(answer)
        return status, answer

    return intercepted(cluster, hook)


def without_monitor(cluster):
    """Elasticsearch, for a user who has no cluster privilege. Its engine is still to be found out."""
    reason = (
        "action [cluster:monitor/main] is unauthorized for user [ada] with effective roles [shop], "
        "this action is granted by the cluster privileges [monitor,manage,all]"
    )
    refusal = {"error": {"type": "security_exception", "reason": reason}}
    return Cluster(answering(cluster, "^GET /( |_cluster/|_cat/|_tasks )", 403, refusal).transport)


def without_sequence_numbers(cluster):
    """Elasticsearch, where every index has `index.disable_sequence_numbers`."""
    reason = "[_seq_no] cannot be searched when [index.disable_sequence_numbers] is set"

    def hook(request, send):
        if request.path.endswith("/_search") and b"_seq_no" in (request.body or b""):
            return 400, {"error": {"type": "illegal_argument_exception", "reason": reason}}
        status, answer = send(request)
        if status == 200 and request.params.get("flat_settings"):
            for about in answer.values():
                about["settings"]["index.disable_sequence_numbers"] = "true"
        return status, answer

    return intercepted(cluster, hook)


def _forbidden(action, opensearch=True):
    reason = (
        f"no permissions for [{action}] and User [name=ada, backend_roles=[], requestedTenant=null]"
        if opensearch
        else f"action [{action}] is unauthorized for user [ada]"
    )
    return 403, {"error": {"type": "security_exception", "reason": reason}}


def restricted(cluster, index, *, opensearch=True, active=lambda: True):
    """A user for whom the security plugin, or Elasticsearch, leaves `cost` out of this index's documents.

    Writes of whole documents pass, and an update is refused before the document is looked for.
    """
    status, reason = (
        (500, "Update is not supported when FLS or DLS or Fieldmasking is activated")
        if opensearch
        else (400, "Can't execute an update request if field or document level security is enabled")
    )

    def hook(request, send):
        if not (active() and request.path.startswith(f"/{index}/")):
            return send(request)
        if "/_update/" in request.path:
            return status, {"error": {"type": "security_exception", "reason": reason}}
        if request.path.endswith("/_update_by_query"):
            body = json.loads(request.body)
            script = body.setdefault("script", {"source": ""})
            script["source"] = f"ctx._source.remove('cost'); {script['source']}"
            request = replace(request, body=json.dumps(body).encode())
        answered, answer = send(request)
        for hit in answer.get("hits", {}).get("hits", []):
            hit.get("_source", {}).pop("cost", None)
        return answered, answer

    return intercepted(cluster if opensearch else posing(cluster, ELASTICSEARCH), hook)


def without_clearing_scrolls(cluster):
    """A user with OpenSearch's `cluster_composite_ops`. The engine's own tasks cannot clear theirs either."""

    def hook(request, send):
        if matches(request, "^DELETE /_search/scroll"):
            return _forbidden("indices:data/read/scroll/clear")
        if request.path.endswith("/_update_by_query"):
            params = {"scroll": request.params.get("scroll", "5m")}
            send(
                replace(
                    request,
                    path=request.path.replace("_update_by_query", "_search"),
                    params=params,
                    body=None,
                )
            )
        return send(request)

    return intercepted(cluster, hook)


def seeing_only(cluster, index, *, opensearch, monitor):
    """A user to whom `_all` means one index, and who may or may not monitor the cluster."""

    def hook(request, send):
        if request.path == "/_security/user/_has_privileges":
            return 200, {"has_all_requested": False}
        if request.path.startswith("/_cluster/") and not monitor:
            return _forbidden("cluster:monitor/state", opensearch)
        return send(replace(request, path=request.path.replace("/_all/", f"/{index}/")))

    return intercepted(cluster if opensearch else posing(cluster, ELASTICSEARCH), hook)


def with_field(cluster, name, field):
    """Each index is described with one more field, of a type that the real node lacks."""

    def add(answer):
        for about in answer.values():
            about["mappings"].setdefault("properties", {})[name] = field

    return editing(cluster, r"^GET /[^/_][^/]* $", add)


def _plain_floats(node):
    return {"type": "float"} if node.get("type") == "dense_vector" else node


def pytest_configure():
    if openapi.available():
        Cluster.request = _recording(Cluster.request)


def _recording(request):
    def recorded(cluster, method, target, *, params=None, body=None, **options):
        from_serendex = sys._getframe(1).f_globals["__name__"].startswith("serendex")
        answer = request(cluster, method, target, params=params, body=body, **options)
        # What the engine refused was a test's bad input, passed on.
        if from_serendex:
            _record(vars(cluster).get("engine"), method, target, params or {}, body)
        return answer

    return recorded


def _record(engine, method, target, params, body):
    text = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    if (
        engine
        and engine.opensearch
        and (engine.serverless or any(word in target.encode() + (text or b"") for word in _OPENSEARCH_ONLY))
    ):
        return
    spelt = {name: _spelt(value) for name, value in params.items() if value is not None}
    home = openapi.SERVERLESS if engine == SERVERLESS else openapi.STACK
    key = hash((method, target, str(spelt), text, home))
    if key not in _checked:
        _checked.add(key)
        _sent[key] = (
            method,
            target,
            spelt,
            _one_of_each(body)
            if isinstance(body, bytes)
            else text and json.loads(text, object_hook=_without_echoes),
            home,
        )


def _without_echoes(node):
    return {key: value for key, value in node.items() if key not in _ECHOED}


def _spelt(value):
    return (
        ",".join(value)
        if isinstance(value, list | tuple)
        else json.dumps(value)
        if isinstance(value, bool)
        else str(value)
    )


def _one_of_each(ndjson):
    """The lines of a bulk request or a multi-search, one entry for each shape of header."""
    lines, shapes = iter(ndjson.splitlines()), {}
    for line in lines:
        header = json.loads(line)
        entry = [header] if "delete" in header else [header, next(lines)]
        shapes.setdefault(
            str(
                {verb: sorted(about) if isinstance(about, dict) else about for verb, about in header.items()}
            ),
            entry,
        )
    return [
        json.loads(line) if isinstance(line, bytes) else line for entry in shapes.values() for line in entry
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    result = yield
    faults = {}
    while _sent:
        method, target, params, body, home = _sent.popitem()[1]
        faults |= dict.fromkeys(openapi.violations(method, target, params, body, must_exist_in=home))
    if faults:
        pytest.fail("\n".join(["not valid for Elasticsearch:", *faults]), pytrace=False)
    return result


def pytest_terminal_summary(terminalreporter):
    if openapi.available():
        terminalreporter.write_line(
            f"{len(_checked):,} distinct requests checked against Elasticsearch's descriptions"
        )
    else:
        terminalreporter.write_line(
            "requests not checked against Elasticsearch's descriptions: SERENDEX_DATA lacks them"
        )
