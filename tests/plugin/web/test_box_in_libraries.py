"""The search box in pages built with React, Radix, Bootstrap, Lit and morphdom, from their npm packages."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.sites import INPUT, LOADER, OFFERED, OPTIONS, choose_second, suggest

SITES = Path(__file__).with_name("sites")
FORM = '<form class="modal-content"><input name="q" data-serendex="https://search.example/suggest"></form>'
BOOTSTRAP = {
    "modal": f'<div id="panel" class="modal" tabindex="-1"><div class="modal-dialog">{FORM}</div></div>',
    "offcanvas": f'<div id="panel" class="offcanvas offcanvas-start" tabindex="-1">{FORM}</div>',
    "dropdown": f'<div id="panel" class="dropdown-menu">{FORM}</div>',
}
PANELS = [*(f"radix-{kind}" for kind in ("dialog", "popover")), *(f"bootstrap-{kind}" for kind in BOOTSTRAP)]
IS_OPEN = f"Boolean({INPUT}?.checkVisibility({{visibilityProperty: true}}))"
RECORD = "<script>searched = []; onsubmit = (e) => (searched.push(e.target.q.value), false)</script>"


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """Each site's script and styles, by address. The locked packages are installed outside the repository."""
    npm = shutil.which("npm")
    assert npm, "these tests need Node.js and npm on PATH"
    folder = shutil.copytree(SITES, tmp_path_factory.mktemp("npm") / "sites")
    for command in (["ci", "--ignore-scripts", "--prefer-offline", "--no-audit"], ["run", "build"]):
        subprocess.run([npm, *command], cwd=folder, check=True)
    kinds = {".js": "text/javascript", ".css": "text/css"}
    return {
        f"/{file.name}": (kinds[file.suffix], file.read_text("utf-8"))
        for file in (folder / "built").iterdir()
    }


@pytest.fixture
def site(tab, visit, bundles):
    def open_site(script, body):
        head = f'<link rel="stylesheet" href="/{script}.css">' if f"/{script}.css" in bundles else ""
        endpoint = "<script>endpoint = 'https://search.example/suggest'</script>"
        html = f'{head}{endpoint}{body}<script src="/{script}.js"></script>{LOADER}'
        visit(html, enhanced=False, files=bundles)
        tab.wait_for("Symbol.for('serendex-box') in window")

    return open_site


@pytest.fixture(params=PANELS)
def panel(request, tab, site):
    """An open dialog or menu with the box in it. Its searches are listed in `searched`."""
    library, kind = request.param.split("-")
    if library == "radix":
        site("react", f'<div id="app" data-view="{kind}"></div>')
    else:
        toggle = f'data-bs-toggle="{kind}" data-bs-target="#panel" data-bs-auto-close="outside"'
        site("bootstrap", f'{RECORD}<div><button id="opener" {toggle}>Search</button>{BOOTSTRAP[kind]}</div>')
    tab.wait_for("Boolean(document.querySelector('#opener'))")
    tab.click("document.querySelector('#opener')")
    tab.wait_for(f"{IS_OPEN} && !document.querySelector('.showing') && !document.getAnimations().length")


@pytest.mark.parametrize("by", ["Enter", "click"])
def test_a_suggestion_is_searched_once_and_the_panel_stays(tab, panel, by):
    suggest(tab, "tea")
    assert not tab.evaluate(f"Boolean({OPTIONS}[0].closest('[aria-hidden=true], [inert]'))")
    choose_second(tab, by)
    tab.wait_for("searched", ["tea two"])
    assert tab.evaluate(f"[{IS_OPEN}, {OFFERED}]") == [True, []]


def test_escape_closes_the_list_and_then_the_panel(tab, panel):
    suggest(tab, "tea")
    tab.press("Escape")
    assert tab.evaluate(f"[{IS_OPEN}, {OFFERED}, Boolean(document.querySelector('.hiding'))]") == [
        True,
        [],
        False,
    ]
    tab.press("Escape")
    tab.wait_for(IS_OPEN, False)


def test_tab_moves_on_inside_a_radix_dialog(tab, site):
    site("react", '<div id="app" data-view="dialog"></div>')
    tab.click("document.querySelector('#opener')")
    tab.wait_for(IS_OPEN)
    suggest(tab, "tea")
    tab.press("Tab")
    tab.wait_for(f"[document.activeElement.textContent, {OFFERED}]", ["Go", []])


def test_a_tap_on_a_suggestion_in_a_radix_dialog_searches(chromium, service, bundles):
    service.files = bundles
    service.html = (
        '<script>endpoint = "/suggest"</script><div id="app" data-view="dialog"></div>'
        '<script src="/react.js"></script><script src="/serendex-box.js"></script>'
    )
    with chromium.new_context(has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        page.goto(service.url)
        page.tap("#opener")
        page.fill("input", "tea")
        page.get_by_role("option", name="tea two").tap()
        page.wait_for_function("searched.length")
        assert (page.evaluate("searched"), page.get_by_role("dialog").is_visible()) == (["tea two"], True)


@pytest.mark.parametrize("by", ["Enter", "click"])
@pytest.mark.parametrize("view", ["form", "keys", "remounted", "lit", "morphdom"])
def test_a_bound_value_follows_the_chosen_term(tab, site, view, by):
    site(view if view in ("lit", "morphdom") else "react", f'<div id="app" data-view="{view}"></div>')
    tab.wait_for(IS_OPEN)
    suggest(tab, "tea")
    choose_second(tab, by)
    tab.wait_for(f"[searched, {INPUT}.value]", [["tea two"], "tea two"])


def test_the_combobox_outlasts_morphdom(tab, site):
    site("morphdom", "")
    suggest(tab, "tea")
    tab.press("ArrowDown")
    tab.evaluate("redraw()")
    highlighted = f"document.getElementById({INPUT}.getAttribute('aria-activedescendant'))?.textContent"
    state = f"[{INPUT}.role, {INPUT}.ariaExpanded, {highlighted} ?? null, {OFFERED}.length]"
    tab.wait_for(state, ["combobox", "true", "tea one", 3])
    tab.evaluate(f"{INPUT}.blur()")
    tab.wait_for(OFFERED, [])
    tab.evaluate("redraw()")
    tab.wait_for(state, ["combobox", "false", None, 0])
