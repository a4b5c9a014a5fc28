"""A real service on a free loopback port, and a relay through which its cluster can be taken away."""

import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import httpx

from serendex.service.server import server_for
from serendex.service.settings import Settings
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


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


@dataclass
class Relay:
    """A transport to the real engine that can refuse connections, or hold each search until it is let go."""

    transport: object
    down: bool = False
    gate: threading.Event | None = None
    name = "http://secret-host:9200"

    def __post_init__(self):
        self.requests = []

    def send(self, request):
        self.requests.append(request)
        if self.down:
            raise ClusterError(f"no cluster answers at {self.name}", kind="connection")
        if self.gate and b"multi_match" in (request.body or b""):
            self.gate.wait()
        return self.transport.send(request)


HOSTILE = '<script>window.broken = true</script><img src=x onerror="window.broken = true">'


@contextmanager
def stocked(cluster, folder):
    """The settings of a whole service: both models in `folder`, and an index that one of them has scored."""
    titles, groups = products(600, seed=1)
    titles += ["Cappuccino Espresso Potato Chips", f"🥨 Guitar Banjo Pretzels Popcorn {HOSTILE}"]
    model = surprise_model()
    scored = zip(titles, [*groups, "snacks", HOSTILE], model.annotate(titles), strict=True)
    documents = {
        str(id): {"title": title, "brand": group, "cost": "confidential", "surprise": fields}
        for id, (title, group, fields) in enumerate(scored)
    }
    model.save(folder / "surprise")
    _terms().save(folder / "terms")
    with filled(cluster, documents) as index:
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
