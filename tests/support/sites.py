"""Another site with the search box on it, and a stand-in service that can be slow or hang."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from urllib.parse import parse_qs, urlsplit

LOADER = '<script>addEventListener("load", () => import("https://search.example/serendex-box.js"))</script>'
ROOT = "(document.querySelector('shop-search')?.shadowRoot ?? document)"
INPUT = f"{ROOT}.querySelector('input[data-serendex]')"
OPTIONS = f"[...{ROOT}.querySelectorAll('[role=option]')].filter((each) => each.checkVisibility())"
OFFERED = f"{OPTIONS}.map((option) => option.textContent)"


def type_in(tab, text, **options):
    tab.click(INPUT)
    tab.type(text, **options)


def suggest(tab, text):
    type_in(tab, text)
    tab.wait_for(f"{OFFERED}[0] ?? null", f"{text} one")


def choose_second(tab, by):
    if by == "click":
        tab.click(f"{OPTIONS}[1]")
    else:
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            tab.press(key)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        kind, body = "text/html", f"<!doctype html><meta charset=utf-8><body>{site.html}"
        if site.hanging:
            site.closing.wait()
        if address.path == "/serendex-box.js":
            kind, body = "text/javascript", (files("serendex") / "web/serendex-box.js").read_text("utf-8")
        elif address.path in site.files:
            kind, body = site.files[address.path]
        elif address.path == "/suggest":
            text = parse_qs(address.query)["q"][0]
            time.sleep(site.delay)
            terms = [{"term": f"{text} {ending}"} for ending in ("one", "two", "three")]
            extras = {name: rows for name, rows in site.extras.items() if name in parse_qs(address.query)}
            kind, body = "application/json", json.dumps({"suggestions": terms, **extras})
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("content-type", f"{kind}; charset=utf-8")
            self.send_header("access-control-allow-origin", "*")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def running():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.html, server.delay, server.hanging, server.closing = "", 0, False, threading.Event()
        server.files, server.extras = {}, {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
