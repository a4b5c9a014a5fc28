"""The page and its search box, in headless Chromium, against the real service and engine."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.serving import HOSTILE, served

SALTY = "thin fried salty slices"
PHONE = {"width": 340, "height": 700}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def web(whole):
    with served(**whole, descriptions=True) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("SERENDEX_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        # With none on PATH, the one from `playwright install chromium`.
        yield playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))


@pytest.fixture
def page(browser, web):
    with browser.new_context(base_url=str(web.base_url), reduced_motion="reduce") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture
def box(page):
    page.goto("/")
    expect(page.locator("#discovered .hit").first).to_be_visible()
    box = page.get_by_role("combobox", name="Search")
    box.focus()
    return box


def titles(web, route, **params):
    return [hit["fields"]["title"] for hit in web.get(route, params=params).json()["hits"]]


def hold(page, pattern):
    """Keep back the next request that matches. The function returned lets its reply reach the page."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def release():
        with page.expect_event("requestfinished", lambda request: request.url == held[0].request.url):
            held[0].continue_()
        page.wait_for_timeout(100)  # For the page to act on it, if it wrongly would.

    return release


def test_the_keyboard_alone_picks_a_suggestion_and_searches(page, box, web):
    page.keyboard.type(SALTY[:-1])
    with page.expect_response("**/suggest?q=thin+fried+salty+slices&*"):
        page.keyboard.type(SALTY[-1])
    first = page.get_by_role("option").first
    expect(first).to_contain_text("potato chips")
    expect(first).to_contain_text("hits")
    page.keyboard.press("Escape")
    expect(box).to_have_attribute("aria-expanded", "false")
    page.keyboard.press("ArrowDown")
    expect(box).to_have_attribute("aria-expanded", "true")
    page.keyboard.press("ArrowDown")
    expect(first).to_have_attribute("aria-selected", "true")
    expect(box).to_have_attribute("aria-activedescendant", first.get_attribute("id"))
    page.keyboard.press("Enter")
    expect(page).to_have_url("/?q=potato+chips")
    expect(page.get_by_role("listbox")).to_be_hidden()
    expect(page.locator("#plain .title")).to_have_text(titles(web, "/search", q="potato chips", strength=0))
    expect(page.locator("#boosted .title")).to_have_text(titles(web, "/search", q="potato chips"))


def test_the_slider_reorders_live_and_the_url_keeps_the_state(page, web):
    page.goto("/?q=potato+chips")
    slider, boosted = page.get_by_role("slider"), page.locator("#boosted .title")
    ends = {strength: titles(web, "/search", q="potato chips", strength=strength) for strength in (-1, 1)}
    assert ends[-1] != ends[1]
    slider.hover()
    page.mouse.down()
    page.mouse.move(0, 0)
    expect(boosted).to_have_text(ends[-1])
    page.mouse.up()
    expect(page).to_have_url("/?q=potato+chips&strength=-1")
    slider.press("End")
    expect(boosted).to_have_text(ends[1])
    page.get_by_role("button", name="Show more").click()
    expect(boosted).to_have_count(20)
    page.reload()
    expect(boosted).to_have_text(titles(web, "/search", q="potato chips", strength=1, size=20))
    expect(slider).to_have_value("1")
    expect(page.get_by_role("combobox")).to_have_value("potato chips")


def test_clashing_words_are_marked_with_their_topics(page):
    # The title starts with an emoji, which Python counts as one character and JavaScript as two.
    page.goto("/?q=window.broken")
    hit = page.locator("#boosted .hit").first
    expect(hit.locator("mark")).to_have_text(["Guitar", "Banjo", "Pretzels", "Popcorn"])
    expect(hit.locator(".topic")).to_have_count(2)


def test_surprise_me_more_like_this_and_back(page, box, web):
    page.get_by_role("button", name="Surprise me").click()
    address, seed = page.url, page.url.partition("?seed=")[2]
    drawn = titles(web, "/discover", seed=seed, size=12)
    expect(page.locator("#discovered .title")).to_have_text(drawn)
    page.get_by_role("link", name="More like this").first.click()
    expect(page.get_by_role("heading", level=2)).to_have_text(f"More like “{drawn[0]}”")
    expect(page.locator("#plain .title")).to_have_text(
        titles(web, "/similar", id=page.url.partition("like=")[2])
    )
    page.go_back()
    expect(page).to_have_url(address)
    expect(page.locator("#discovered")).to_be_visible()


def test_markup_in_a_term_a_title_and_the_url_stays_text(browser, web):
    # Without the content security policy, so that the page's own care is what is tested.
    with browser.new_context(base_url=str(web.base_url), bypass_csp=True) as context:
        page = context.new_page()
        page.goto("/", wait_until="networkidle")
        page.get_by_role("combobox").fill("hostile markup in a page")
        page.get_by_role("option").filter(has_text=HOSTILE).click()
        expect(page.get_by_role("heading", level=2)).to_contain_text(HOSTILE)
        expect(page.locator("#boosted .title").first).to_contain_text(HOSTILE)
        expect(page.locator("#boosted .details").first).to_have_text(HOSTILE)
        page.get_by_role("link", name="More like this").first.click()
        expect(page.get_by_role("heading", level=2)).to_contain_text(f"Popcorn {HOSTILE}")
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("window.broken") is None


def test_a_late_suggestion_does_not_replace_a_newer_one(page, box):
    release = hold(page, "**/suggest?*")
    box.fill(SALTY)
    box.fill("unwanted email sent in bulk")
    expect(page.get_by_role("option").first).to_contain_text("spam")
    release()
    assert "spam" in page.get_by_role("option").first.text_content()


@pytest.mark.parametrize("key", ["Escape", "Enter", "Tab", "Backspace"])
def test_a_late_suggestion_does_not_reopen_a_closed_box(page, box, key):
    release = hold(page, "**/suggest?*")
    with page.expect_request("**/suggest?*"):
        box.fill(SALTY)
    box.select_text()
    page.keyboard.press(key)
    release()
    assert box.get_attribute("aria-expanded") == "false"


def test_late_results_do_not_replace_newer_ones(page, box):
    release = hold(page, "**/search?q=guitar*")
    for text in ("guitar", "chips"):
        box.fill(text)
        box.press("Enter")
    expect(page.get_by_role("heading", level=2)).to_contain_text("chips")
    release()
    assert "chips" in page.get_by_role("heading", level=2).text_content()


def test_the_enter_that_confirms_japanese_input_does_not_submit(page, box):
    browser = page.context.new_cdp_session(page)
    with page.expect_request("**/suggest?q=%E3%81%99%E3%81%97&*"):
        browser.send("Input.imeSetComposition", {"text": "すし", "selectionStart": 2, "selectionEnd": 2})
    browser.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    )
    browser.send("Input.insertText", {"text": "寿司"})
    # Safari's order: the composition has already ended.
    browser.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    )
    assert (box.input_value(), page.evaluate("location.search")) == ("寿司", "")
    box.press("Enter")
    expect(page).to_have_url("/?q=%E5%AF%BF%E5%8F%B8")


def test_another_site_adds_the_box_with_one_script_tag(page, whole, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        with served(terms=whole["terms"], origins=[origin]) as service:
            (tmp_path / "index.html").write_text(
                f'<script src="{service.base_url}/serendex-box.js" defer></script>'
                '<form action="/"><serendex-box name="words"></serendex-box></form>'
            )
            page.goto(origin)
            page.get_by_role("combobox").fill(SALTY)
            page.get_by_role("option", name="potato chips").click()
            expect(page).to_have_url(f"{origin}/?words=potato+chips")
        site.shutdown()


def test_the_page_works_with_terms_alone_and_with_an_index_alone(page, whole):
    with served(terms=whole["terms"]) as service:
        page.goto(str(service.base_url), wait_until="networkidle")
        page.get_by_role("combobox").fill(SALTY)
        page.get_by_role("option").first.click()
        expect(page.get_by_role("heading", level=2)).to_contain_text("potato chips")
    with served(cluster=whole["cluster"], index=whole["index"]) as service:
        page.goto(f"{service.base_url}/?q=chips&size=oops&strength=99")
        expect(page.locator("#boosted .hit")).to_have_count(10)
    page.get_by_role("button", name="Surprise me").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("address", ["/", "/?q=guitar+pretzels&strength=1", "/?like=nobody"])
def test_it_is_accessible_fits_a_phone_and_loads_nothing_from_elsewhere(page, web, scheme, address):
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.emulate_media(color_scheme=scheme)
    page.goto(address)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    closed = Axe().run(page)
    page.set_viewport_size(PHONE)
    page.get_by_role("combobox").fill(SALTY)
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("ArrowDown")
    for results in (closed, Axe().run(page)):
        assert not results.violations_count, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert all(url.startswith(str(web.base_url)) for url in loaded)
