"""One way to talk to Elasticsearch 8 and 9 and OpenSearch 2 and 3, in plain JSON.

A write is sent at most once, because a repeated POST can start a job twice or duplicate a document.
A read that loses its connection goes on to the next node.
"""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote

from serendex_indexer.cluster.request import Request, Transport
from serendex_models.errors import ClusterError, InputError

TIMEOUT = 120.0
"""Seconds. Above the 30 that the engines wait for their master node and again for acknowledgements."""

# A URL, a Cluster, or the user's own Elasticsearch or OpenSearch client, neither of which we import.
Client = Any


@dataclass(frozen=True)
class Engine:
    """What answers at the other end. `version` is empty where the cluster does not tell it."""

    opensearch: bool
    version: tuple[int, ...]
    serverless: bool = False

    def __str__(self) -> str:
        name = "OpenSearch" if self.opensearch else "Elasticsearch"
        return f"{name} {'Serverless' if self.serverless else '.'.join(map(str, self.version))}".strip()


class Cluster:
    """A connection to a cluster, as `connect` returns it. Safe to share between threads.

    Use it in a `with` block, or call `close`, to release its sockets.
    """

    def __init__(self, transport: Transport, *, on_close: Callable[[], None] | None = None) -> None:
        self.transport = transport
        self._on_close = on_close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the sockets that `connect` opened. A client that you passed to it stays open."""
        if self._on_close:
            self._on_close()

    def with_timeout(self, limit: float | Callable[[], float | None]) -> "Cluster":
        """The same connection, on which no request waits longer than `limit` seconds.

        Args:
            limit: Seconds, or a function that is called before each request and again after one has timed
                out. It returns the seconds (None for no limit), or raises to stop the request.

        Returns:
            A cluster that shares this one's sockets.
        """
        limited = Cluster(_Limited(self.transport, limit if callable(limit) else lambda: limit))
        if "engine" in vars(self):
            limited.engine = self.engine
        return limited

    def request(
        self,
        method: str,
        target: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT,
        missing_ok: bool = False,
        exact_numbers: bool = False,
        failures_ok: bool = False,
    ) -> Any:
        """The parsed answer, or None for a 404 with `missing_ok`. A `bytes` body is NDJSON.

        With `exact_numbers`, each decimal in the answer is an `ExactNumber`, which keeps its digits. With
        `failures_ok`, an answer that lists the `failures` of some documents is returned whatever its status.
        """
        headers = {"accept": "application/json", **(headers or {})}
        if body is not None:
            headers["content-type"] = (
                "application/x-ndjson" if isinstance(body, bytes) else "application/json"
            )
        request = Request(
            method=method,
            path=target,
            params={name: _parameter(value) for name, value in (params or {}).items() if value is not None},
            body=body if body is None or isinstance(body, bytes) else serialise(body),
            headers=headers,
            timeout=timeout,
            exact_numbers=exact_numbers,
        )
        status, answer = self.transport.send(request)
        if status == 404 and missing_ok:
            return None
        if status >= 300 and not (failures_ok and isinstance(answer, dict) and "failures" in answer):
            raise self._refusal(request, status, answer)
        if method == "HEAD":
            return True
        if not isinstance(answer, dict | list):
            raise self._not_an_engine()
        return answer

    @cached_property
    def engine(self) -> Engine:
        """The kind and version of the engine, fetched once."""
        try:
            root = self.request("GET", "/", missing_ok=True)
        except ClusterError as error:
            if error.status != 403:
                raise
            return self._engine_behind(error)
        if root is None:  # Amazon OpenSearch Serverless has no root page.
            return Engine(opensearch=True, version=(), serverless=True)
        try:
            about = root["version"]
            version = tuple(int(part) for part in about["number"].partition("-")[0].split("."))
        except (KeyError, TypeError, ValueError):
            raise self._not_an_engine() from None
        # OpenSearch can be set to pose as Elasticsearch 7.10, and then only its tagline gives it away.
        opensearch = about.get("distribution") == "opensearch" or "OpenSearch" in root.get("tagline", "")
        return Engine(opensearch, version, serverless=about.get("build_flavor") == "serverless")

    def _engine_behind(self, refusal: ClusterError) -> Engine:
        """`GET /` needs the cluster privilege `monitor`, which most commands can do without."""
        if "is unauthorized for" not in str(refusal):  # Elasticsearch's wording.
            return Engine(opensearch=True, version=())
        try:
            self.request("GET", "/_cluster/health")
        except ClusterError as error:
            # Elastic Serverless answers 410 for an API that it lacks.
            return Engine(opensearch=False, version=(), serverless=error.status == 410)
        return Engine(opensearch=False, version=())

    def _not_an_engine(self) -> ClusterError:
        return ClusterError(
            f"{self.transport.name} does not answer like Elasticsearch or OpenSearch; check the URL"
        )

    def _refusal(self, request: Request, status: int, answer: Any) -> ClusterError:
        error = answer.get("error", answer) if isinstance(answer, dict) else answer
        kind = error.get("type") if isinstance(error, dict) else None
        action = f"{request.method} {request.path}"
        if kind == "index_not_found_exception":
            message = (
                f"no such index: {error.get('index')} at {self.transport.name}; "
                "check the name, or create it with `serendex load`"
            )
        elif kind == "media_type_header_exception" or (status == 406 and "compatible-with" in reason(error)):
            message = (
                "the server refuses this version of the elasticsearch client; install the client of the "
                "server's major version (for Elasticsearch 8: pip install 'elasticsearch>=8,<9'), "
                "or pass the cluster's URL in place of the client"
            )
        elif status == 401:
            # The engine's own words can echo the credentials, so they are left out.
            message = (
                f"{self.transport.name} wants valid credentials (401); "
                "set SERENDEX_API_KEY, or SERENDEX_USER and SERENDEX_PASSWORD"
            )
        elif status == 403 and kind != "cluster_block_exception":
            message = (
                f"a privilege is missing for {action} (403): {reason(error)}; "
                "docs/operations.md lists what each command needs"
            )
        else:
            message = f"{self.transport.name} refused {action} ({status}): {reason(error)}"
        return ClusterError(message, status=status, kind=kind)


class _Limited:
    """The transport of `Cluster.with_timeout`."""

    def __init__(self, inner: Transport, limit: Callable[[], float | None]) -> None:
        self.name = inner.name
        self._inner, self._limit = inner, limit

    def send(self, request: Request) -> tuple[int, Any]:
        seconds = min(self._limit() or request.timeout, request.timeout)
        try:
            return self._inner.send(replace(request, timeout=seconds))
        except ClusterError as error:
            if error.kind == "timeout":
                self._limit()  # It may raise a more specific error.
            raise


def connect(
    target: Client = None,
    *,
    cloud_id: str | None = None,
    api_key: str | None = None,
    user: str | None = None,
    password: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
) -> Cluster:
    """Connect to a cluster by URL, or through your own client. No request is sent yet.

    With a URL or no target, what is not given comes from SERENDEX_URL or SERENDEX_CLOUD_ID,
    SERENDEX_API_KEY or SERENDEX_USER and SERENDEX_PASSWORD, and SERENDEX_CA_FILE.

    Args:
        target: A URL (separate several nodes with commas), or a synchronous `Elasticsearch` or `OpenSearch`
            client, which keeps its own credentials and TLS settings.
        cloud_id: An Elastic Cloud ID, in place of the URL.
        api_key: An API key in its encoded form.
        user: The user name for basic authentication.
        password: That user's password.
        ca_file: A PEM file with the certificate authority to trust, in place of the system's.

    Returns:
        A connection that every function takes as its `client`. It is a context manager.

    Raises:
        InputError: No cluster is named, or a setting cannot be read.
    """
    # Scoring a file reaches this module too, and should not wait for an HTTP library.
    from serendex_indexer.cluster.transports import borrowed_transport, own_transport

    if isinstance(target, Cluster):
        return target
    if target is not None and not isinstance(target, str):
        return Cluster(borrowed_transport(target))
    setting = os.environ.get
    if not (target or cloud_id):
        target, cloud_id = setting("SERENDEX_URL"), setting("SERENDEX_CLOUD_ID")
    if not (target or cloud_id):
        raise InputError(
            "no cluster is named; give its URL, such as http://localhost:9200, or set SERENDEX_URL"
        )
    if target and cloud_id:
        raise InputError("both a URL and a Cloud ID are given; keep the one that names your cluster")
    if not (api_key or user):
        api_key, user = setting("SERENDEX_API_KEY"), setting("SERENDEX_USER")
    transport = own_transport(
        url=target,
        cloud_id=cloud_id,
        api_key=api_key,
        login=(user, password or setting("SERENDEX_PASSWORD", "")) if user else None,
        ca_file=ca_file or setting("SERENDEX_CA_FILE"),
    )
    return Cluster(transport, on_close=transport.close)


def path(*parts: str) -> str:
    """A request path in which each name stays one segment, whatever it holds."""
    if not all(part.strip(".") for part in parts):
        # An empty segment would turn a request to one index into a request to all of them.
        raise InputError("an index, pipeline or document name is empty or only dots; give a real name")
    return "/" + "/".join(quote(part, safe=",*") for part in parts)


def serialise(body: Mapping[str, Any]) -> bytes:
    """A body as it is sent. The ASCII escapes carry lone surrogates, which UTF-8 cannot."""
    return json.dumps(body, separators=(",", ":")).encode()


def reason(error: Any) -> str:
    """An engine's error object in the engine's own words, with its deepest cause, on one line."""
    if not isinstance(error, dict):
        return " ".join(str(error or "no reason given").split())[:300]
    shards = error.get("failed_shards") or [{}]
    cause = error.get("caused_by") or shards[0].get("reason")
    words = reason(error.get("reason") or error.get("type") or error.get("message") or json.dumps(error))
    deeper = reason(cause) if cause else words
    return deeper if words in deeper else f"{words}: {deeper}"


def _parameter(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return ",".join(value) if isinstance(value, list | tuple) else str(value)
