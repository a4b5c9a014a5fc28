"""How a request travels: over our own connection, or through the user's client.

Each transport can be pickled, for the process that lifts a job's write block if the job is killed.
"""

import copy
import inspect
import itertools
import json
import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlencode

import elastic_transport
from elastic_transport import NodeConfig
from elastic_transport.client_utils import basic_auth_to_header, parse_cloud_id, url_to_node_config
from urllib3.exceptions import ConnectTimeoutError
from urllib3.util import Timeout, parse_url

from serendex_indexer.cluster.request import Request, Transport
from serendex_indexer.rows import ExactNumber
from serendex_models.errors import ClusterError, InputError

_CONNECTIONS_PER_NODE = 32  # More than the threads of any command or of the service.
_CONNECT_SECONDS = 5.0  # With another node to try. Long enough for TCP to resend a lost packet twice.
_AVOID_SECONDS = 30.0  # How long a node that failed is tried last: about the time that it takes to restart.
_NODE_UNAVAILABLE = (502, 503, 504)


def own_transport(
    *,
    url: str | None,
    cloud_id: str | None,
    api_key: str | None,
    login: tuple[str, str] | None,
    ca_file: str | os.PathLike[str] | None,
) -> "NodesTransport":
    """Elastic's transport layer without its client, which refuses OpenSearch and older servers."""
    nodes = [_node(part.strip()) for part in url.split(",")] if url else [_cloud_node(cloud_id or "")]
    headers = {}
    if api_key:
        if not (api_key.strip().isascii() and api_key.strip().isprintable()):
            raise InputError("the API key has characters that no key has; use its one-line `encoded` form")
        headers["authorization"] = f"ApiKey {api_key.strip()}"
    elif login:
        headers["authorization"] = basic_auth_to_header(login)
    configured = [
        node.replace(
            # Credentials in the URL itself are the more specific, and win.
            headers={**headers, **{name.lower(): value for name, value in node.headers.items()}},
            connections_per_node=_CONNECTIONS_PER_NODE,
            ssl_context=_trust(ca_file) if node.scheme == "https" else None,
        )
        for node in nodes
    ]
    reopen = partial(own_transport, url=url, cloud_id=cloud_id, api_key=api_key, login=login, ca_file=ca_file)
    return NodesTransport(configured, reopen)


def borrowed_transport(client: Any) -> Transport:
    """The user's client, with its own nodes, credentials, TLS settings and request signing."""
    packages = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    if not packages & {"elasticsearch", "opensearchpy"}:
        raise InputError(
            f"expected a URL or an Elasticsearch or OpenSearch client, not {type(client).__name__}"
        )
    if inspect.iscoroutinefunction(client.close):
        raise InputError("this client is asynchronous; pass a synchronous one, or the cluster's URL")
    return _ElasticsearchClient(client) if "elasticsearch" in packages else _OpenSearchClient(client)


class NodesTransport:
    """Uses the nodes in turn. A read goes on to the next node, and so does a write that never left."""

    def __init__(self, nodes: list[NodeConfig], reopen: Callable[[], Transport] | None = None) -> None:
        self._reopen = reopen or partial(NodesTransport, nodes)  # An SSLContext cannot be pickled.
        self.name = ",".join(f"{node.scheme}://{node.host}:{node.port}{node.path_prefix}" for node in nodes)
        self._nodes = [
            elastic_transport.Transport([node], max_retries=0, retry_on_status=(), meta_header=False)
            for node in nodes
        ]
        self._turns = itertools.count()
        self._avoid_until = dict.fromkeys(self._nodes, 0.0)
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def close(self) -> None:
        self._closed = True
        for node in self._nodes:
            node.close()

    def send(self, request: Request) -> tuple[int, Any]:
        if self._closed:
            raise ClusterError(f"the connection to {self.name} has been closed; connect again")
        *others, last = self._in_order()
        with _unanswered(self.name, request):
            for node in others:
                if answer := self._try(node, request):
                    return answer
            try:
                return self._send(last, request, request.timeout)
            except elastic_transport.ConnectionError as error:
                # A proxy may have closed the idle socket just as the read went out.
                if not request.is_read or _never_connected(error):
                    raise
                return self._send(last, request, request.timeout)

    def _in_order(self) -> list[elastic_transport.Transport]:
        first, now = next(self._turns) % len(self._nodes), time.monotonic()
        rotated = self._nodes[first:] + self._nodes[:first]
        return sorted(rotated, key=lambda node: self._avoid_until[node] > now)

    def _try(self, node: elastic_transport.Transport, request: Request) -> tuple[int, Any] | None:
        """None where the request should go to the next node."""
        timeout = Timeout(connect=min(_CONNECT_SECONDS, request.timeout / 2), read=request.timeout)
        try:
            status, answer = self._send(node, request, timeout)
            if not (request.is_read and status in _NODE_UNAVAILABLE):
                return status, answer
        except (elastic_transport.ConnectionError, elastic_transport.ConnectionTimeout) as error:
            self._avoid_until[node] = time.monotonic() + _AVOID_SECONDS
            # A read that timed out has used up its time, and may be just as slow elsewhere.
            lost = request.is_read and isinstance(error, elastic_transport.ConnectionError)
            if not (lost or _never_connected(error)):
                raise
        return None

    def _send(self, node: elastic_transport.Transport, request: Request, timeout: Any) -> tuple[int, Any]:
        meta, answer = (_keeping_digits(node) if request.exact_numbers else node).perform_request(
            request.method,
            f"{request.path}?{urlencode(request.params)}" if request.params else request.path,
            headers=request.headers,
            body=request.body or None,
            request_timeout=timeout,
        )
        return meta.status, answer


def _never_connected(error: elastic_transport.TransportError) -> bool:
    # urllib3 reports a refused connection and an unknown host as subclasses of this.
    return any(isinstance(cause, ConnectTimeoutError) for cause in (error.__cause__, *error.errors))


class _ElasticsearchClient:
    name = "the cluster"

    def __init__(self, client: Any) -> None:
        self._client = client.options(ignore_status=range(300, 600), retry_on_timeout=False)

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = [node.config for node in self._client.transport.node_pool.all()]
        return NodesTransport, (
            [node.replace(headers={**node.headers, **self._client._headers}) for node in nodes],
        )

    def send(self, request: Request) -> tuple[int, Any]:
        from elasticsearch import UnsupportedProductError

        retries = {} if request.is_read else {"max_retries": 0}
        client = self._client.options(request_timeout=request.timeout, **retries)
        if request.exact_numbers:  # The client has no option for this. `options` returned a copy of it.
            client._transport = _keeping_digits(client.transport)
        try:
            with _unanswered(self.name, request):
                response = client.perform_request(
                    request.method,
                    request.path,
                    params=request.params,
                    headers=request.headers,
                    body=request.body,
                )
        except UnsupportedProductError:
            raise ClusterError(
                "the Elasticsearch client refuses this server; pass an OpenSearch client or the URL"
            ) from None
        return response.meta.status, response.body


class _OpenSearchClient:
    name = "the cluster"

    def __init__(self, client: Any) -> None:
        self._client = client

    def __reduce__(self) -> tuple[Any, ...]:
        transport = self._client.transport
        return _reopen_opensearch, (transport.hosts, transport.connection_class, transport.kwargs)

    def send(self, request: Request) -> tuple[int, Any]:
        for _ in range(self._client.transport.max_retries if request.is_read else 0):
            try:
                return self._send_once(request)
            except ClusterError as error:
                if error.kind != "connection":
                    raise
        return self._send_once(request)

    def _send_once(self, request: Request) -> tuple[int, Any]:
        from opensearchpy.exceptions import ConnectionTimeout, TransportError

        # The client's transport retries every method, so the request goes straight to one of its connections.
        connection = self._client.transport.get_connection()
        try:
            status, headers, text = connection.perform_request(
                request.method,
                request.path,
                params=request.params,
                body=request.body,
                timeout=request.timeout,
                ignore=range(300, 600),
                headers=request.headers,
            )
        except TransportError as error:
            self._client.transport.mark_dead(connection)
            raise ClusterError(
                f"no answer from the cluster ({type(error).__name__}); check the client's hosts",
                kind="timeout" if isinstance(error, ConnectionTimeout) else "connection",
            ) from error
        if not (text and "json" in headers.get("content-type", "")):
            return status, text
        return status, json.loads(text, parse_float=ExactNumber if request.exact_numbers else None)


def _reopen_opensearch(hosts: Any, connection_class: Any, options: dict[str, Any]) -> Transport:
    from opensearchpy import OpenSearch

    return _OpenSearchClient(OpenSearch(hosts, connection_class=connection_class, **options))


class _ExactJson(elastic_transport.JsonSerializer):
    def json_loads(self, data: bytes) -> Any:
        return json.loads(data, parse_float=ExactNumber)


def _keeping_digits(transport: elastic_transport.Transport) -> elastic_transport.Transport:
    """A transport on the same sockets, which parses decimals as `ExactNumber`."""
    exact = copy.copy(transport)
    serializers = transport.serializers.serializers
    exact.serializers = elastic_transport.SerializerCollection(
        {
            kind: _ExactJson() if kind.endswith(("/json", "+json")) else each
            for kind, each in serializers.items()
        }
    )
    return exact


@contextmanager
def _unanswered(name: str, request: Request) -> Iterator[None]:
    try:
        yield
    except elastic_transport.TlsError as error:
        raise ClusterError(
            f"TLS with {name} failed ({_first_cause(error)}); for a private certificate authority give "
            "its CA file or set SERENDEX_CA_FILE, and for a cluster without TLS use http://",
            kind="tls",
        ) from error
    except elastic_transport.ConnectionTimeout as error:
        raise ClusterError(
            f"{name} did not answer {request.method} {request.path} within {request.timeout:g} s; "
            "check the cluster's health and try again",
            kind="timeout",
        ) from error
    except elastic_transport.TransportError as error:
        raise ClusterError(
            f"no cluster answers at {name} ({_first_cause(error)}); check that it is running, and check "
            "the URL (or SERENDEX_URL), including http:// or https://",
            kind="connection",
        ) from error


def _first_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    words = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
    return str(words or type(error).__name__)


def _node(url: str) -> NodeConfig:
    # The parser's own message would repeat the URL, password and all.
    try:
        parts = parse_url(url)
        if parts.scheme not in ("http", "https") or "@" in f"{parts.path}{parts.query}{parts.fragment}":
            raise ValueError
        return url_to_node_config(url, use_default_ports_for_scheme=True)
    except ValueError:
        raise InputError(
            "the cluster's URL cannot be read; write it like http://localhost:9200, "
            "and put a password with special characters in SERENDEX_PASSWORD"
        ) from None


def _cloud_node(cloud_id: str) -> NodeConfig:
    try:
        host, port = parse_cloud_id(cloud_id).es_address or ("", 0)
        return url_to_node_config(f"https://{host}:{port}")
    except ValueError:
        raise InputError("the Cloud ID cannot be read; copy it whole from the deployment's page") from None


def _trust(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"cannot use {ca_file} as the CA file ({error.strerror}); name a PEM file") from None
    # Python 3.13 turns this on, and the authority that Elasticsearch generates for itself fails it.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
