"""The search box on another site, in both browsers, with a stand-in service that can be slow or hang."""

import re
from pathlib import Path

import pytest

from tests.support.sites import INPUT, OFFERED, OPTIONS, choose_second, suggest, type_in

MANUAL = (Path(__file__).parents[3] / "docs/service.md").read_text("utf-8")
DOCUMENTED = re.search(r"```html\n(.*?)```", MANUAL, re.DOTALL)[1]
SCRIPT = '<script src="https://search.example/serendex-box.js" defer></script>'


@pytest.fixture
def form(visit):
    """Opens a page with a form around the box."""

    def open_form(attributes="", *, before="", after="", around="{}"):
        box = f'<input id="box" name="q" data-serendex {attributes}>'
        visit(SCRIPT + around.format(f'<form action="/results">{before}{box}{after}</form>'))

    return open_form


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


def test_the_lists_parts_can_be_styled(tab, form):
    form(before="<style>.serendex-list [part=term] { color: rgb(1, 2, 3) }</style>")
    suggest(tab, "tea")
    assert tab.evaluate(f"getComputedStyle({OPTIONS}[0].firstChild).color") == "rgb(1, 2, 3)"


@pytest.mark.parametrize(
    "style", ["", "text-align: right", "direction: rtl", "direction: rtl; text-align: left"]
)
@pytest.mark.parametrize(
    "text", ["kettle cooked potato c", "kettle cooked " * 20 + "c"], ids=["long", "longer"]
)
def test_whole_terms_can_be_read_under_a_narrow_input(tab, visit, style, text):
    visit(f'<div dir="{"rtl" if "rtl" in style else "ltr"}" style="{style}">{DOCUMENTED}</div>')
    tab.evaluate(f"{INPUT}.value = '{text[:-1]}'")
    tab.evaluate(f"{INPUT}.focus()")
    tab.evaluate(f"{INPUT}.setSelectionRange(999, 999)")
    tab.type("c")
    tab.wait_for(f"{OFFERED}[0] ?? null", f"{text} one")
    measure = "({firstChild: e}) => [e.scrollWidth - e.clientWidth, e.getBoundingClientRect().toJSON()]"
    for cut, box in tab.evaluate(f"{OPTIONS}.map({measure})"):
        assert cut == 0
        assert 0 < box["left"] < box["right"] < tab.evaluate("innerWidth")
        assert box["height"] < 30 or len(text) > 100


@pytest.mark.parametrize("by", ["Enter", "click"])
@pytest.mark.parametrize("event", ["keydown", "keypress", "keyup"])
def test_the_sites_own_enter_handler_gets_the_chosen_term(tab, visit, by, event):
    handler = f'on{event}="if (event.keyCode == 13) heard.push(this.value)"'
    visit(f"{SCRIPT}<script>heard = []</script><input data-serendex {handler}>")
    suggest(tab, "tea")
    choose_second(tab, by)
    tab.wait_for("heard", ["tea two"])


@pytest.mark.parametrize("clear", ["document.forms[0].reset()", "box.value = ''"])
def test_clearing_the_input_by_script_closes_the_list(tab, form, clear):
    form()
    suggest(tab, "tea")
    tab.press("ArrowDown")
    tab.evaluate(clear)
    tab.wait_for(OFFERED, [])
    tab.press("Enter")
    tab.wait_for("location.search", "?q=")


def test_text_that_the_site_rewrites_as_it_is_typed_gets_suggestions(tab, form):
    form('oninput="this.value = this.value.toUpperCase()"')
    type_in(tab, "tea")
    tab.wait_for(f"{OFFERED}[0] ?? null", "TEA one")


def test_a_readonly_input_asks_for_nothing(tab, form):
    form('readonly value="tea"', after="<script>asked = 0; fetch = () => asked++</script>")
    tab.click(INPUT)
    tab.press("ArrowDown")
    assert tab.evaluate("asked") == 0


def test_a_term_longer_than_maxlength_is_not_offered(tab, form):
    form('maxlength="7"')
    type_in(tab, "tea")
    tab.wait_for(OFFERED, ["tea one", "tea two"])


@pytest.mark.parametrize("by", ["Enter", "click"])
@pytest.mark.parametrize("replaced", ["box", "box.form"])
def test_an_input_that_is_replaced_at_each_keystroke_suggests_and_submits(tab, visit, replaced, by):
    redraw = f"""
        const text = box.value, input = `<input id="box" name="q" data-serendex value="${{text}}">`;
        {replaced}.outerHTML = {"input" if replaced == "box" else "`<form action=/results>${input}</form>`"};
        box.focus();
        box.setSelectionRange(text.length, text.length);
    """
    form = '<form action="/results"><input id="box" name="q" data-serendex></form>'
    visit(f"{SCRIPT}{form}<script>document.oninput = () => {{ {redraw} }}</script>")
    suggest(tab, "tea")
    assert tab.evaluate("box.ariaExpanded") == "true"
    choose_second(tab, by)
    tab.wait_for("location.search", "?q=tea+two")


def test_two_inputs_each_get_their_own_list(tab, form):
    form(after='<input id="other" data-serendex data-top="0">')
    suggest(tab, "tea")
    tab.press("Tab")
    tab.type("pot")
    assert tab.evaluate(f"[{OFFERED}, box.ariaExpanded, other.ariaExpanded]") == [[], "false", "false"]


def test_a_click_elsewhere_closes_the_list(tab, form):
    form(before="<h1>Shop</h1>")
    suggest(tab, "tea")
    tab.click("document.querySelector('h1')")
    tab.wait_for(OFFERED, [])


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


@pytest.mark.parametrize("by", ["click", "keys"])
def test_a_term_within_a_category_is_submitted_with_its_facet(tab, form, service, by):
    service.extras = {"scopes": [{"term": "tea one", "facet": "category", "value": "<b>Drinks"}]}
    form('data-scopes="1"')
    suggest(tab, "tea")
    tab.wait_for(OFFERED, ["tea one", "tea one in <b>Drinks", "tea two", "tea three"])
    choose_second(tab, by)
    tab.wait_for("location.search", "?q=tea+one&facet=category%3A%3Cb%3EDrinks")


@pytest.mark.parametrize("by", ["click", "keys"])
@pytest.mark.parametrize(
    ("link", "reached"), [("/teapot", "/teapot"), ("javascript:void 0", "/results?q=Teapot")]
)
def test_a_document_has_its_picture_and_leads_to_its_web_address(tab, form, service, by, link, reached):
    fields = {"url": link, "media": {"small": ["/pot.png"]}}
    service.extras = {"documents": [{"id": "1", "title": "Teapot", "fields": fields}]}
    form('data-documents="1" data-link="url" data-image="media.small"')
    suggest(tab, "tea")
    tab.wait_for(f"new URL({OPTIONS}[3].querySelector('img').src).pathname", "/pot.png")
    if by == "click":
        tab.click(f"{OPTIONS}[3]")
    else:
        tab.press("ArrowUp")
        tab.press("Enter")
    tab.wait_for("location.pathname + location.search", reached)
