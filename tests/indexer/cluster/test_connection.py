import base64
import json
import os
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import trustme
from elasticsearch import Elasticsearch
from opensearchpy import OpenSearch

from serendex_indexer.cluster.connection import Engine, connect, path
from serendex_indexer.cluster.local import free_port
from serendex_indexer.status import status
from serendex_models.errors import ClusterError, InputError

SECRET = "s3cr3t/é@x"
BASIC = "Basic " + base64.b64encode(f"ada:{SECRET}".encode()).decode()


@pytest.fixture
def environment(url, monkeypatch):
    """No settings but those that the test makes."""
    for name in [name for name in os.environ if name.startswith("SERENDEX_")]:
        monkeypatch.delenv(name)
    return monkeypatch


@contextmanager
def server(answer, authority=None):
    """Serves `answer(request) -> (status, body)` on loopback, over TLS if given an authority."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            status, body = answer(self)
            content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("content-type", "text/html" if isinstance(body, str) else "application/json")
            self.send_header("content-length", str(len(content)))
            self.send_header("x-elastic-product", "Elasticsearch")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.handle_error = lambda *_: None  # An answer that raises hangs up.
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("localhost").configure_cert(context)
            listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https://localhost' if authority else 'http://127.0.0.1'}:{listener.server_port}"
        finally:
            listener.shutdown()


@pytest.fixture
def front(cluster, tmp_path):
    """The real engine behind TLS and a login: its URL and its CA file."""

    def answer(request):
        given = request.headers["authorization"]
        if given not in (BASIC, "ApiKey a2V5"):
            return 401, {"error": {"type": "security_exception", "reason": f"cannot authenticate {given}"}}
        return 200, cluster.request("GET", request.path)

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with server(answer, authority) as address:
        yield address, str(tmp_path / "ca.pem")


def test_tls_is_verified_by_default(front, environment):
    address, ca_file = front
    with pytest.raises(ClusterError, match=r"TLS.*SERENDEX_CA_FILE"):
        connect(address, api_key="a2V5").request("GET", "/")
    with pytest.raises(ClusterError, match=r"TLS.*mismatch"):
        connect(address.replace("localhost", "127.0.0.1"), api_key="a2V5", ca_file=ca_file).request(
            "GET", "/"
        )


def test_credentials_work_as_arguments_and_in_the_url(front, cluster, environment):
    address, ca_file = front
    in_url = address.replace("//", "//ada:s3cr3t%2F%C3%A9%40x@")
    assert connect(address, api_key="a2V5", ca_file=ca_file).engine == cluster.engine
    assert connect(address, user="ada", password=SECRET, ca_file=ca_file).engine == cluster.engine
    assert connect(in_url, ca_file=ca_file).engine == cluster.engine


@pytest.mark.parametrize("login", [{"API_KEY": "a2V5"}, {"USER": "ada", "PASSWORD": SECRET}])
def test_credentials_work_from_the_environment(front, cluster, environment, login):
    for name, value in {"URL": front[0], "CA_FILE": front[1], **login}.items():
        environment.setenv(f"SERENDEX_{name}", value)
    assert connect().engine == cluster.engine


def test_a_cloud_id_names_its_host(environment):
    cloud_id = "shop:" + base64.b64encode(b"cloud.example:9243$abc$kibana").decode()
    environment.setenv("SERENDEX_CLOUD_ID", cloud_id)
    assert connect().transport.name == "https://abc.cloud.example:9243"


def test_a_401_names_the_settings_and_never_the_credentials(front, environment):
    address, ca_file = front
    with pytest.raises(ClusterError, match=r"401.*SERENDEX_API_KEY") as caught:
        connect(address.replace("//", "//ada:wrong@"), ca_file=ca_file).request("GET", "/")
    assert "wrong" not in str(caught.value)
    assert "Basic" not in str(caught.value)


def test_a_403_names_the_privilege():
    error = {"type": "security_exception", "reason": "granted by the cluster privileges [manage_pipeline]"}
    with (
        server(lambda _: (403, {"error": error})) as address,
        pytest.raises(ClusterError, match=r"missing for GET /_ingest/pipeline.*manage_pipeline"),
    ):
        connect(address).request("GET", "/_ingest/pipeline")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no cluster is named"),
        ({"target": "localhost:9200"}, "URL cannot be read"),
        ({"target": "http://ada:hunter2/x@localhost"}, "URL cannot be read"),
        ({"target": "http://ada:123#hunter2@localhost"}, "URL cannot be read"),
        ({"target": "http://localhost", "api_key": "hunter2\nx"}, "API key"),
        ({"target": "https://localhost", "ca_file": "absent.pem"}, "absent.pem"),
        ({"cloud_id": "hunter2"}, "Cloud ID"),
        ({"target": 9200}, "not int"),
    ],
)
def test_bad_settings_are_explained_without_secrets(environment, options, message):
    with pytest.raises(InputError, match=message) as caught:
        connect(**options)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("client", [str, Elasticsearch, OpenSearch])
def test_a_post_is_sent_once(client):
    seen = []

    def answer(request):
        seen.append(request.path)
        return 503, {"error": {"type": "busy", "reason": "outer", "caused_by": {"reason": "inner\ncause"}}}

    with server(answer) as address, pytest.raises(ClusterError, match="outer: inner cause") as caught:
        connect(client(address)).request(
            "POST", "/_reindex", params={"refresh": True, "slices": None}, body={}
        )
    assert (caught.value.status, caught.value.kind) == (503, "busy")
    assert seen == ["/_reindex?refresh=true"]


@pytest.mark.parametrize("client", [str, Elasticsearch, OpenSearch])
def test_no_cluster_at_the_url(client):
    with pytest.raises(ClusterError, match=r"no (cluster )?answer") as caught:
        connect(client(f"http://127.0.0.1:{free_port()}")).request("GET", "/")
    assert caught.value.kind == "connection"


def test_a_silent_cluster_times_out():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(ClusterError, match="did not answer"),
    ):
        connect(f"http://127.0.0.1:{silent.getsockname()[1]}").request("GET", "/", timeout=0.1)


@pytest.mark.parametrize(
    ("status", "root", "engine"),
    [
        (
            200,
            {"version": {"number": "3.5.0-SNAPSHOT", "distribution": "opensearch"}},
            Engine(True, (3, 5, 0)),
        ),
        (200, {"version": {"number": "9.1.2", "build_flavor": "default"}}, Engine(False, (9, 1, 2))),
        (
            200,
            {"version": {"number": "8.11.0", "build_flavor": "serverless"}},
            Engine(False, (8, 11, 0), True),
        ),
        (404, "", Engine(True, (), True)),
    ],
)
def test_engines_are_told_apart(status, root, engine):
    with server(lambda _: (status, root)) as address:
        assert connect(address).engine == engine


@pytest.mark.parametrize("root", ["<html>Kibana</html>", {"hello": "world"}])
def test_another_server_is_not_taken_for_an_engine(root):
    with server(lambda _: (200, root)) as address, pytest.raises(ClusterError, match="does not answer like"):
        str(connect(address).engine)


def test_names_stay_names_and_a_missing_index_is_named(cluster, index):
    with pytest.raises(ClusterError, match=f"no such index: {index}"):
        cluster.request("GET", path(index, "_mapping"))
    cluster.request("PUT", path(index, "_doc", "a/b?c#é"), body={"title": "tea"})
    assert cluster.request("GET", path(index, "_doc", "a/b?c#é"))["_id"] == "a/b?c#é"
    with pytest.raises(InputError, match="empty"):
        path("", "_update_by_query")


def test_the_users_opensearch_client_carries_our_requests(url, index):
    borrowed = connect(OpenSearch(url))
    assert borrowed.request("HEAD", path(index), missing_ok=True) is None
    borrowed.request("POST", path(index, "_bulk"), params={"refresh": True}, body=b'{"index":{}}\n{"a":1}\n')
    assert borrowed.request("POST", path(index, "_count"), body={"query": {"term": {"a": 1}}})["count"] == 1


@pytest.mark.parametrize(
    "client", [",".join, Elasticsearch, OpenSearch], ids=["url", "elastic", "opensearch"]
)
def test_a_read_goes_on_to_the_next_node(client):
    with server(lambda _: (200, {"count": 3})) as address:
        for _ in range(4):
            cluster = connect(client([f"http://127.0.0.1:{free_port()}", address]))
            assert [cluster.request("POST", "/a/_count", body={}) for _ in "12"] == [{"count": 3}] * 2


def test_a_write_goes_on_only_if_it_never_left():
    seen = []

    def hang_up(request):
        seen.append("first")
        raise ConnectionAbortedError

    def answer(request):
        seen.append("second")
        return 200, {}

    with server(hang_up) as broken, server(answer) as working:
        connect(f"http://127.0.0.1:{free_port()},{working}").request("POST", "/_reindex", body={})
        assert seen == ["second"]
        for target in ("/_reindex", "/_search/scroll"):
            with pytest.raises(ClusterError, match="no cluster answers"):
                connect(f"{broken},{working}").request("POST", target, body={})
        assert seen == ["second", "first", "first"]
        cluster = connect(f"{broken},{working}")
        for _ in range(3):
            cluster.request("POST", "/a/_search", body={})
        assert seen[3:] == ["first", "second", "second", "second"]


def test_a_read_passes_a_node_that_is_starting():
    with server(lambda _: (503, {})) as starting, server(lambda _: (200, {"up": True})) as working:
        assert connect(f"{starting},{working}").request("GET", "/a") == {"up": True}


def test_a_timeout_caps_every_request_and_may_stop_it():
    def stop():
        raise TimeoutError

    with socket.create_server(("127.0.0.1", 0)) as silent:
        cluster = connect(f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(ClusterError, match=r"within 0\.05 s"):
            cluster.with_timeout(0.05).request("GET", "/")
        with pytest.raises(TimeoutError):
            cluster.with_timeout(stop).request("GET", "/")


def test_closing_releases_our_sockets_and_not_the_users(url):
    def sockets():
        return {each.laddr for each in psutil.Process().net_connections()}

    before = sockets()
    with connect(url) as cluster:
        cluster.request("GET", "/")
        assert sockets() - before
    assert not sockets() - before
    with pytest.raises(ClusterError, match="has been closed"):
        cluster.request("GET", "/")
    client = OpenSearch(url)
    with connect(client) as borrowed:
        borrowed.request("GET", "/")
    assert sockets() - before
    assert client.ping()


@pytest.mark.parametrize(
    ("reason", "health", "engine"),
    [
        ("action [cluster:monitor/main] is unauthorized for user [ada]", 403, Engine(False, ())),
        ("action [cluster:monitor/main] is unauthorized for API key id [a]", 410, Engine(False, (), True)),
        ("no permissions for [cluster:monitor/main] and User [name=ada]", 403, Engine(True, ())),
    ],
)
def test_engines_are_told_apart_without_the_monitor_privilege(reason, health, engine):
    refusal = {"error": {"type": "security_exception", "reason": reason}}
    with server(lambda request: (403 if request.path == "/" else health, refusal)) as address:
        assert connect(address).engine == engine


def test_a_client_that_is_newer_than_the_server_is_told_the_cure():
    error = {
        "type": "media_type_header_exception",
        "reason": "Invalid media-type value on headers [Accept, Content-Type]",
        "caused_by": {"reason": "Accept version must be either version 8 or 7, but found 9."},
    }
    with (
        server(lambda _: (400, {"error": error})) as address,
        pytest.raises(ClusterError, match=r"pip install 'elasticsearch>=8,<9'.*URL"),
    ):
        status(Elasticsearch(address), index="products")
