"""The search box on another site, in both browsers, with a stand-in service that can be slow or hang."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

MANUAL = (Path(__file__).parents[3] / "docs/service.md").read_text()
DOCUMENTED = re.search(r"```html\n(.*?)```", MANUAL, re.DOTALL)[1]
SCRIPT = '<script src="https://search.example/serendex-box.js" defer></script>'
MARKUP = {
    "input": '<input id="box" name="q" data-serendex {}>',
    "element": '<serendex-box id="box" name="q" {}></serendex-box>',
}
ROOT = "(document.querySelector('serendex-box')?.shadowRoot ?? document)"
INPUT = f"{ROOT}.querySelector('input[role=combobox]')"
OPTIONS = f"[...{ROOT}.querySelectorAll('[role=option]')].filter((each) => each.checkVisibility())"
OFFERED = f"{OPTIONS}.map((option) => option.textContent)"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        kind, body = "text/html", f"<!doctype html><meta charset=utf-8><body>{site.html}"
        if site.hanging:
            site.closing.wait()
        if address.path == "/serendex-box.js":
            kind, body = "text/javascript", (files("serendex") / "web/serendex-box.js").read_text("utf-8")
        elif address.path == "/suggest":
            text = parse_qs(address.query)["q"][0]
            time.sleep(site.delay)
            terms = [{"term": f"{text} {ending}"} for ending in ("one", "two", "three")]
            kind, body = "application/json", json.dumps({"suggestions": terms})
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
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def service():
    with running() as server:
        yield server


@pytest.fixture
def visit(tab, service):
    with running() as site:

        def open_page(html, *, enhanced=True):
            site.html = html.replace("https://search.example", service.url)
            tab.open(site.url)
            if enhanced:
                tab.wait_for(f"Boolean({INPUT})")

        yield open_page


@pytest.fixture(params=MARKUP)
def form(request, visit):
    """Opens a page with a form around the box, in either markup."""

    def open_form(attributes="", *, before="", after="", around="{}"):
        box = MARKUP[request.param].format(attributes)
        visit(SCRIPT + around.format(f'<form action="/results">{before}{box}{after}</form>'))

    return open_form


def type_in(tab, text, **options):
    tab.click(INPUT)
    tab.type(text, **options)


def test_the_documented_markup_suggests_and_submits(tab, visit):
    visit(DOCUMENTED)
    type_in(tab, "tea")
    tab.wait_for(OFFERED, ["tea one", "tea two", "tea three"])
    tab.click(f"{OPTIONS}[1]")
    tab.wait_for("location.search", "?q=tea+two")


@pytest.mark.parametrize("trouble", ["down", "hanging"])
def test_the_documented_markup_loads_and_searches_without_the_service(tab, visit, service, trouble):
    service.hanging = True
    if trouble == "down":
        service.shutdown()
        service.socket.close()
    visit(DOCUMENTED, enhanced=False)
    assert tab.evaluate("document.readyState") == "complete"
    tab.click("document.querySelector('input')")
    tab.type("tea")
    tab.press("Enter")
    tab.wait_for("location.search", "?q=tea")


def test_an_input_added_later_is_enhanced(tab, visit):
    visit(SCRIPT, enhanced=False)
    tab.evaluate("document.body.innerHTML = '<input data-serendex>'")
    tab.click("document.querySelector('input')")
    tab.type("tea")
    tab.wait_for(f"{OFFERED}[0] ?? null", "tea one")


@pytest.mark.parametrize("choose", [False, True])
def test_after_back_it_shows_the_text_that_it_submits(tab, form, choose):
    form()
    type_in(tab, "tea")
    if choose:
        tab.wait_for(f"{OFFERED}[0] ?? null", "tea one")
        tab.press("ArrowDown")
    tab.press("Enter")
    tab.wait_for("location.pathname", "/results")
    tab.back()
    tab.wait_for("location.pathname", "/")
    text = "tea one" if choose else "tea"
    tab.wait_for(f"[{INPUT}?.value, new FormData(document.forms[0]).get('q')]", [text, text])


def test_a_value_set_before_the_script_runs_can_be_typed_over(tab, form):
    form(after="<script>box.value = 'green'</script>")
    assert tab.evaluate(f"{INPUT}.value") == "green"
    tab.evaluate(f"{INPUT}.select()")
    tab.evaluate(f"{INPUT}.focus()")
    tab.type("tea")
    tab.press("Enter")
    tab.wait_for("location.search", "?q=tea")


@pytest.mark.parametrize("by", ["Enter", "click"])
def test_it_submits_through_the_default_button(tab, form, by):
    form(after='<button name="in" value="shop">Shop</button><button name="in" value="blog">Blog</button>')
    type_in(tab, "tea")
    tab.wait_for(f"{OFFERED}[0] ?? null", "tea one")
    if by == "click":
        tab.click(f"{OPTIONS}[0]")
    else:
        tab.press("ArrowDown")
        tab.press("Enter")
    tab.wait_for("location.search", "?q=tea+one&in=shop")


def test_required_and_disabled_hold(tab, form):
    form("required", after="<script>onsubmit = () => { window.sent = true; return false }</script>")
    tab.click(INPUT)
    tab.press("Enter")
    assert tab.evaluate("[document.forms[0].checkValidity(), Boolean(window.sent)]") == [False, False]
    tab.type("tea")
    tab.press("Enter")
    tab.wait_for("Boolean(window.sent)")
    tab.evaluate("box.disabled = true")
    assert tab.evaluate(f"[{INPUT}.disabled, new FormData(document.forms[0]).has('q')]") == [True, False]


def test_a_label_focuses_it_and_change_fires_once_for_each_change(tab, form):
    listening = "<script>changes = []; onchange = ({target}) => changes.push(target.value)</script>"
    form(before='<label for="box">Find</label>', after=f"{listening}<button type=button>Other</button>")
    tab.evaluate("Boolean(onsubmit = () => false)")
    tab.click("document.querySelector('label')")
    tab.type("tea")
    tab.press("Tab")
    tab.wait_for("changes", ["tea"])
    type_in(tab, "s")
    tab.wait_for(f"{OFFERED}[0] ?? null", "teas one")
    tab.click(f"{OPTIONS}[0]")
    tab.press("Tab")
    tab.wait_for("changes", ["tea", "teas one"])


def test_the_sites_slash_shortcut_leaves_the_key_alone(tab, form):
    shortcut = (
        "onkeydown = (event) => { if (event.key == '/' && event.target.tagName != 'INPUT') return false }"
    )
    form(after=f"<script>{shortcut}</script>")
    type_in(tab, "ac/dc")
    assert tab.evaluate("box.value") == "ac/dc"


def test_a_dialog_does_not_clip_the_list_and_escape_closes_the_list_first(tab, form):
    form(around='<dialog id="popup" style="overflow: hidden; transform: scale(1)">{}</dialog>')
    tab.evaluate("popup.showModal()")
    type_in(tab, "tea")
    tab.wait_for(f"{OFFERED}[2] ?? null", "tea three")
    tab.press("Escape")
    assert tab.evaluate(f"[popup.open, {OFFERED}]") == [True, []]
    tab.press("ArrowDown")
    tab.wait_for(f"{OFFERED}[2] ?? null", "tea three")
    assert tab.evaluate(f"{OPTIONS}[2].getBoundingClientRect().top > popup.getBoundingClientRect().bottom")
    tab.click(f"{OPTIONS}[2]")
    tab.wait_for("location.search", "?q=tea+three")


def test_the_search_event_can_cancel_the_submission(tab, form):
    cancel = "addEventListener('serendex-search', (e) => { heard = e.detail.text; e.preventDefault() })"
    form(after=f"<script>heard = sent = null; {cancel}; onsubmit = () => {{ sent = true }}</script>")
    type_in(tab, "tea")
    tab.press("Enter")
    assert tab.evaluate("[heard, sent]") == ["tea", None]


def test_the_elements_parts_can_be_styled(tab, visit):
    style = "<style>serendex-box::part(input), serendex-box::part(term) { color: rgb(1, 2, 3) }</style>"
    visit(SCRIPT + style + MARKUP["element"].format('placeholder="Describe it"'))
    type_in(tab, "tea")
    tab.wait_for(f"{OFFERED}.length", 3)
    colours = f"[{INPUT}, {OPTIONS}[0].firstChild].map((part) => getComputedStyle(part).color)"
    assert tab.evaluate(colours) == ["rgb(1, 2, 3)"] * 2
    assert tab.evaluate(f"{INPUT}.placeholder") == "Describe it"


def test_late_replies_are_shown_during_steady_typing(tab, visit, service):
    visit(DOCUMENTED)
    service.delay, text = 0.4, "a long description"
    tab.evaluate(f"Boolean(window.seen = [], oninput = () => seen.push({OFFERED}[0] ?? null))")
    type_in(tab, text, delay=120)
    earlier = [first.removesuffix(" one") for first in tab.evaluate("seen") if first]
    assert len(set(earlier)) > 2
    assert earlier == sorted(earlier, key=len)
    tab.wait_for(f"{OFFERED}[0] ?? null", f"{text} one")


def test_with_a_hanging_service_old_suggestions_close_and_requests_are_aborted(tab, visit, service):
    visit(DOCUMENTED)
    type_in(tab, "tea")
    tab.wait_for(f"{OFFERED}[0] ?? null", "tea one")
    service.hanging = True
    spy = "(url, options) => (signals.push(options.signal), real(url, options))"
    tab.evaluate(f"Boolean(window.signals = [], window.real = fetch, fetch = {spy})")
    tab.type(" for two")
    assert tab.evaluate("signals.filter(({aborted}) => !aborted).length") <= 4
    tab.wait_for(OFFERED, [])
    tab.wait_for("signals.map(({aborted}) => aborted)", [True] * 8)
