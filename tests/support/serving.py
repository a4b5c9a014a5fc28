"""A real service on a free loopback port, and a relay through which its cluster can be taken away."""

import html
import re
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from serendex.service.server import server_for
from serendex.service.settings import Settings
from serendex_indexer.fields import META_KEY, Installation
from serendex_models.errors import ClusterError
from serendex_models.terms.train.training import train_terms
from tests.support.corpus import products, surprise_model
from tests.support.glossary import DESCRIPTIONS
from tests.support.shop import filled


@contextmanager
def served(**settings):
    """An HTTP client for a service with these settings."""
    server = server_for(Settings(**settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def metric(web, name):
    found = re.search(rf"^serendex_{re.escape(name)} (\S+)", web.get("/metrics").text, re.MULTILINE)
    return float(found[1]) if found else 0


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


@dataclass
class Relay:
    """A transport to the engine that can refuse connections, be slow, or hold searches until let go."""

    transport: object
    down: bool = False
    delay: float = 0
    gate: threading.Event | None = None
    name = "http://secret-host:9200"

    def __post_init__(self):
        self.requests = []

    def send(self, request):
        self.requests.append(request)
        if self.down:
            raise ClusterError(f"no cluster answers at {self.name}", kind="connection")
        time.sleep(self.delay)
        if self.gate and b'"from"' in (request.body or b""):
            self.gate.wait()
        return self.transport.send(request)


@contextmanager
def forwarding(port, url):
    """The engine at `url`, also reachable on this loopback port."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {"content-type": "application/json"}
            reply = httpx.request(
                self.command, url + self.path, content=body, headers=headers, trust_env=False
            )
            self.send_response_only(reply.status_code)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", port), Forwarder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


HOSTILE = '<script>window.broken = true</script><img src=x onerror="window.broken = true">'


@contextmanager
def stocked(cluster, folder):
    """The settings of a whole service: both models in `folder`, and an index that one of them has scored."""
    titles, groups = products(600, seed=1)
    titles += ["Cappuccino Espresso Potato Chips", f"🥨 Guitar Banjo Pretzels Popcorn {HOSTILE}", "Spam"]
    groups += ["snacks", HOSTILE, "snacks"]
    # Enough hits for several pages of one search, ordinary and surprising ones among them.
    titles += [f"{title.split()[0]} Potato Chips" for title in titles[:30]]
    groups += ["snacks"] * 30
    titles.append(html.escape(HOSTILE))  # As text, so that the term of that name has a document.
    groups.append("snacks")
    model = surprise_model()
    scored = zip(titles, groups, model.annotate(titles), strict=True)
    documents = {
        str(id): {"title": title, "brand": group, "cost": "confidential", "surprise": fields}
        for id, (title, group, fields) in enumerate(scored)
    }
    model.save(folder / "surprise")
    _terms().save(folder / "terms")
    with filled(cluster, documents) as index:
        record = Installation(model=model.id, fields=("title",)).to_meta()
        cluster.request("PUT", f"/{index}/_mapping", body={"_meta": {META_KEY: record}})
        models = {"terms": folder / "terms", "surprise": folder / "surprise"}
        yield {**models, "cluster": cluster, "index": index, "show": ["brand"]}


@cache
def _terms():
    described = {
        **DESCRIPTIONS,
        "potato chips": [
            "thin fried salty slices in a bag",
            "a crunchy fried snack",
            "salty slices from a bag",
        ],
        HOSTILE: ["markup that must stay text", "hostile markup in a page", "text that looks like markup"],
    }
    texts = [text for descriptions in described.values() for text in descriptions]
    return train_terms(texts, terms=[term for term in described for _ in described[term]], encoder=None)
