"""The page, against the real service and engine: in Chromium, and its main path in Firefox too."""

import re
from contextlib import suppress

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from serendex_indexer.cluster.connection import Cluster, connect
from serendex_indexer.cluster.local import LocalEngine
from serendex_models.errors import ClusterError
from tests.support.corpus import surprise_model
from tests.support.serving import HOSTILE, Relay, eventually, served
from tests.support.shop import fill, snacks

SALTY = "thin fried salty slices"
PHONE = {"width": 340, "height": 700}


@pytest.fixture(scope="module")
def web(whole):
    with served(**whole, descriptions=True) as client:
        yield client


@pytest.fixture
def page(chromium, web):
    with chromium.new_context(base_url=str(web.base_url), reduced_motion="reduce") as context:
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
        held[0].continue_()
        page.wait_for_timeout(300)  # For the page to act on it, if it wrongly would.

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


def test_clashing_words_are_marked_after_an_emoji(page):
    # The title starts with an emoji, which Python counts as one character and JavaScript as two.
    page.goto("/?q=window.broken")
    hit = page.locator("#boosted .hit").first
    expect(hit.locator("mark")).to_have_text(["Guitar", "Banjo", "Pretzels", "Popcorn"])
    expect(hit.locator(".thing")).to_have_count(2)


def test_only_a_clash_that_the_model_sees_is_marked_and_its_two_things_are_named(page, web):
    hits = web.get("/search?q=potato+chips&size=50&explain=true").json()["hits"]
    names = [
        " meets ".join(side.name for side in surprise_model().explain(hit["fields"]["title"]).sides)
        for hit in hits
    ]
    assert any(names)
    assert not all(names)
    page.goto("/?q=potato+chips&size=50")
    expect(page.locator("#boosted .clash")).to_have_text(names)
    expect(page.locator("#boosted .hit:has(mark)")).to_have_count(sum(map(bool, names)))


def test_a_rescued_search_says_so_and_has_a_way_back(page, box):
    box.fill(SALTY)
    box.press("Enter")
    heading = page.get_by_role("heading", level=2)
    expect(heading).to_have_text("Showing results for “potato chips”")
    page.get_by_role("link", name=f"Search instead for “{SALTY}”").click()
    expect(heading).to_have_text(f"Results for “{SALTY}”")
    expect(box).to_have_value(SALTY)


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


def test_markup_in_a_term_a_title_and_the_url_stays_text(chromium, web):
    # Without the content security policy, so that the page's own care is what is tested.
    with chromium.new_context(base_url=str(web.base_url), bypass_csp=True) as context:
        page = context.new_page()
        page.goto("/", wait_until="networkidle")
        page.get_by_role("combobox").fill("hostile markup in a page")
        page.get_by_role("option").filter(has_text=HOSTILE).click()
        expect(page.get_by_role("heading", level=2)).to_contain_text(HOSTILE)
        expect(page.locator("#boosted .title").first).to_contain_text(HOSTILE)
        expect(page.locator("#boosted .details dd").first).to_have_text(HOSTILE)
        page.get_by_role("link", name="More like this").first.click()
        expect(page.get_by_role("heading", level=2)).to_contain_text(f"Popcorn {HOSTILE[:30]}")
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("window.broken") is None


def test_a_late_suggestion_does_not_replace_a_newer_one(page, box):
    release = hold(page, "**/suggest?*")
    with page.expect_request("**/suggest?*"):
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


def test_the_main_path_works_in_each_browser(tab, web):
    texts = "[...document.querySelectorAll('{}')].map((each) => each.textContent)".format
    tab.open(str(web.base_url))
    tab.wait_for(f"{texts('#discovered .title')}.length > 0")
    tab.click("document.querySelector('#box')")
    tab.type(SALTY)
    tab.wait_for(f"{texts('[part=term]')}[0] ?? null", "potato chips")
    tab.press("ArrowDown")
    tab.press("Enter")
    tab.wait_for(texts("#boosted .title"), titles(web, "/search", q="potato chips"))
    tab.click("document.querySelector('#boosted .more')")
    tab.wait_for(texts("#boosted .title"), titles(web, "/search", q="potato chips", size=20))
    tab.evaluate("document.querySelector('#boosted .hit:last-child').scrollIntoView()")
    place = tab.evaluate("Math.round(scrollY)")
    tab.click("document.querySelector('#boosted .hit:last-child .like')")
    tab.wait_for(f"[{texts('h2')}[0].startsWith('More like'), scrollY]", [True, 0])
    for step in (tab.back, tab.reload):
        step()
        tab.wait_for(f"[{texts('#boosted .title')}.length, Math.round(scrollY)]", [20, place])
    assert place > 500


def test_every_result_can_be_read_on_a_phone(page, cluster, index):
    stem = "Stainless steel kettle, " * 10
    filler = "<p style='color: red'>Lorem ipsum dolor sit amet.</p>" * 20
    passage = "<p>It <b>des</b>cales fish &amp; jalapeños.</p>"
    body = f"<div class='{'x' * 300}'><style>p {{}}</style>{filler}{passage}{filler}"
    maker = "The Amalgamated Kettle and Teapot Manufacturing Company of Greater Manchester"
    fill(
        cluster,
        index,
        {
            colour: {"title": stem + colour, "body": body, "maker": maker}
            for colour in ("red", "green", "blue")
        },
    )
    page.set_viewport_size(PHONE)
    with served(cluster=cluster, index=index, fields=["title", "body"], show=["maker"]) as service:
        page.goto(f"{service.base_url}/?q=descales+jalapenos+amet+fish")
        expect(page.locator("#boosted .title")).to_have_text(
            [stem + colour for colour in ("red", "green", "blue")]
        )
    hit = page.locator("#boosted .hit").first
    expect(hit.locator(".excerpt")).to_contain_text("amet. It descales fish & jalapeños. Lorem")
    expect(hit.locator(".excerpt b")).to_contain_text(["descales", "fish", "jalapeños"])
    assert len(hit.locator(".excerpt").text_content()) < 230
    expect(hit.locator(".details dd")).to_have_text(maker)
    cut = "(all) => all.some((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)"
    assert not page.locator(".title, .excerpt, .details").evaluate_all(cut)
    hit.get_by_role("button", name="Read all").click()
    assert hit.locator(".excerpt").text_content().count("Lorem") == 40


def test_on_a_phone_each_list_has_its_own_show_more(page):
    page.set_viewport_size(PHONE)
    page.goto("/?q=potato+chips")
    for section, lengths in (("#boosted", (20, 10)), ("#plain", (20, 20))):
        page.locator(section).get_by_role("button", name="Show more").click()
        for shown, length in zip(("#boosted", "#plain"), lengths, strict=True):
            expect(page.locator(f"{shown} .hit")).to_have_count(length)


def test_only_the_hits_that_the_search_lifted_are_marked(page, web):
    lifted = [hit["lifted"] for hit in web.get("/search?q=chips&strength=1").json()["hits"]]
    assert 0 < sum(lifted) < len(lifted)
    page.goto("/?q=chips&strength=1")
    expect(page.locator("#boosted .moved")).to_have_text(["lifted" if each else "" for each in lifted])
    expect(page.locator("#summary")).to_contain_text(f"{sum(lifted)} lifted")
    page.get_by_role("slider").press("Home")
    expect(page.locator("#boosted .moved").filter(has_text=re.compile("new|up")).first).to_be_visible()


def test_on_a_phone_a_longer_list_has_nothing_new_at_strength_0(page):
    page.set_viewport_size(PHONE)
    for address in ("/?q=potato+chips&strength=0", "/?like=600&strength=0"):
        page.goto(address)
        page.locator("#boosted").get_by_role("button", name="Show more").click()
        expect(page.locator("#boosted .hit")).to_have_count(20)
        expect(page.locator(".moved:visible")).to_have_count(0)


@pytest.mark.parametrize("width", [340, 500, 600])
def test_suggestions_cover_no_button(page, box, width):
    page.set_viewport_size({**PHONE, "width": width})
    box.fill(SALTY)
    expect(page.get_by_role("listbox")).to_be_visible()
    top = page.get_by_role("listbox").bounding_box()["y"]
    for button in page.locator("#search button").all():
        place = button.bounding_box()
        assert place["y"] + place["height"] <= top
        assert place["x"] + place["width"] <= width


def test_repeating_a_search_adds_nothing_to_the_history(page, box):
    for _ in range(3):
        box.fill("potato chips ")
        box.press("Enter")
        expect(page.locator("#boosted .hit")).to_have_count(10)
        page.locator("#boosted .more").click()
        expect(page.locator("#boosted .hit")).to_have_count(20)
    page.go_back()
    expect(page).to_have_url("/")


def test_a_slow_search_shows_that_it_is_working(page, box):
    release = hold(page, "**/search?q=chips*")
    box.fill("chips")
    box.press("Enter")
    expect(page.get_by_text("Searching…")).to_be_in_viewport()
    release()
    expect(page.get_by_text("Searching…")).to_be_hidden()


def test_a_failed_show_more_keeps_the_hits_and_can_be_retried(page):
    page.clock.install()
    page.goto("/?q=potato+chips")
    expect(page.locator("#boosted .hit")).to_have_count(10)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))  # So that no retry comes by itself.
    page.route("**/search?*", lambda route: route.abort())
    page.get_by_role("button", name="Show more").click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator("#boosted .hit:visible")).to_have_count(10)
    page.unroute("**/search?*")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#boosted .hit:visible")).to_have_count(20)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_after_an_outage_the_view_comes_back_by_itself(page, whole):
    relay = Relay(whole["cluster"].transport, down=True)
    with served(**{**whole, "cluster": Cluster(relay)}) as service:
        page.goto(f"{service.base_url}/?q=potato+chips")
        expect(page.get_by_role("alert")).to_contain_text("The search cluster does not answer")
        relay.down = False
        expect(page.locator("#boosted .title").first).to_contain_text("Chips")
        expect(page.get_by_role("alert")).to_be_hidden()


def test_while_the_cluster_starts_the_index_is_not_called_missing(page, whole):
    def denies_the_index():
        with suppress(ClusterError):
            return starting.request("GET", f"/{whole['index']}/_mapping", missing_ok=True) is None

    # This node waits for a second one, and so stays as every node is for a moment after a restart.
    engine = LocalEngine(heap="256m", settings={"gateway.recover_after_data_nodes": 2})
    starting, relay = connect(engine.url), Relay(whole["cluster"].transport)
    try:
        engine.start(wait=False)
        eventually(denies_the_index, seconds=240)
        with served(cluster=Cluster(relay), index=whole["index"]) as service:
            relay.transport = starting.transport
            relay.requests.clear()
            eventually(lambda: len(relay.requests) >= 3)  # Three of the service's checks.
            page.goto(f"{service.base_url}/?q=potato+chips")
            expect(page.get_by_role("alert")).to_contain_text("The search cluster does not answer")
            relay.transport = whole["cluster"].transport
            expect(page.locator("#boosted .hit")).to_have_count(10)
    finally:
        engine.close()


def test_an_index_with_no_model_and_a_missing_index_are_told_plainly(page, cluster, index):
    fill(cluster, index, snacks(30), prefix=None)
    with served(cluster=cluster, index=index, fields=["title"]) as service:
        for address in ("/", "/?q=chips"):
            page.goto(f"{service.base_url}{address}")
            expect(page.locator("#summary")).to_contain_text("No surprise model is installed")
        expect(page.locator(".hit:visible")).to_have_count(10)
        expect(page.get_by_role("slider")).to_be_hidden()
        cluster.request("DELETE", f"/{index}")
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text(f"The index {index} does not exist.")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("/?like=nobody", "There is no document with the id “nobody”"),
        ("/?like=" + "a" * 600, "There is no document with the id"),
        ("/?q=" + "a" * 1001, "This search is too long"),
        ("/shop/chips", "There is no page at this address"),
    ],
    ids=lambda value: value[:14],
)
def test_a_bad_address_gets_a_plain_message_and_a_way_on(page, address, message):
    page.goto(address)
    expect(page.get_by_text(message)).to_be_visible()
    expect(page.get_by_role("button", name="Try again")).to_be_hidden()
    page.get_by_role("link").first.click()
    expect(page.locator("#discovered .hit").first).to_be_visible()


def test_discovery_shows_more_until_it_says_that_there_are_no_more(page, box):
    more = page.get_by_role("button", name="Show more")
    while more.is_visible():
        more.click()
        expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#summary")).to_have_text("These are all the surprises here.")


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


def test_a_term_within_a_category_searches_there_and_has_a_way_out(page, whole):
    with served(**whole, facets=["brand"]) as web:
        page.goto(str(web.base_url), wait_until="networkidle")
        page.get_by_role("combobox").fill("potato ch")
        page.get_by_role("option").filter(has_text="potato chips in snacks").click()
        expect(page.get_by_role("heading", level=2)).to_have_text("Results for “potato chips” in snacks")
        assert set(page.locator("#boosted .details dd").all_inner_texts()) == {"snacks"}
        page.get_by_role("link", name="Search everywhere").click()
        expect(page.get_by_role("heading", level=2)).to_have_text("Results for “potato chips”")
