"""The page on documents as shops really have them: with HTML, objects, boilerplate and repeated ids."""

import random
from contextlib import ExitStack
from string import ascii_lowercase

import pytest
from playwright.sync_api import expect

from tests.support.serving import served
from tests.support.shop import fill, surprise

LONG = "<p>Lorem ipsum dolor sit amet, and a kettle.</p>" * 30
STRUCTURED = (
    "<h2>Kettle</h2><p>First part</p><ul><li>Steel</li><li>Glass</li></ul>"
    f"<table><tr><th>Volume</th><td>2 l</td></tr></table>{LONG}"
)


@pytest.fixture
def page(chromium):
    with chromium.new_context(reduced_motion="reduce") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture
def browse(page, cluster, index):
    """Serves documents, and opens the page on them."""
    with ExitStack() as stack:

        def open_page(documents, address, fields=("title", "body"), show=()):
            if documents:
                fill(cluster, index, dict(enumerate(documents)))
            service = stack.enter_context(served(cluster=cluster, index=index, fields=fields, show=show))
            page.goto(f"{service.base_url}/{address}")
            expect(page.locator(".hit").first).to_be_visible()

        yield open_page


def test_surprise_me_shows_documents_that_share_a_delivery_note(page, browse):
    draw = random.Random(0)
    note = "Ships within two working days from our warehouse. Returns are free for thirty days. " * 3
    documents = [
        {"title": "".join(draw.choices(ascii_lowercase, k=15)), "body": note, "surprise": surprise(at / 400)}
        for at in range(400)
    ]
    browse(documents, "?seed=1")
    expect(page.locator(".hit")).to_have_count(12)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".hit")).to_have_count(20)


def test_markup_is_read_in_every_field_and_mentioned_tags_stay(page, browse):
    read = {
        "Zebra Grip<sup>&reg;</sup> Pen &amp; Pencil Set": "Zebra Grip® Pen & Pencil Set",
        "Rug, 10 m<SUP>2</SUP><br>wool": "Rug, 10 m² · wool",
        "<p> Spaced </p>": "Spaced",
        "A <b>bold</b> List<String> for <ann@shop.example>": "A bold List<String> for <ann@shop.example>",
        "Word<o:p></o:p><!-- note --> export<style>p {}</style>": "Word export",
        "Bolts &lt; 5 mm, <M6> &amp; more": "Bolts < 5 mm, <M6> & more",
    }
    kept = ["The <b> and </b> tags", "vector<int> a<b", "R&D at AT&T, ?a=1&copy=2", "<div> is a block"]
    texts = read | {text: text for text in kept}
    browse(
        [{"title": text, "body": text, "maker": text, "all": "x"} for text in texts],
        "?q=x",
        ["title", "body", "all"],
        ["maker"],
    )
    for part in (".title", ".excerpt > :first-child", ".details dd"):
        expect(page.locator(f"#plain {part}")).to_have_text(list(texts.values()))


def test_a_document_with_no_title_shows_its_text_and_gives_a_short_heading(page, browse):
    browse([{"body": f"Intro {LONG}"}, {"title": "Kettle", "body": "Lorem"}], "?q=intro")
    expect(page.locator("#boosted .excerpt")).to_contain_text("Intro · Lorem ipsum")
    expect(page.locator("#boosted .title")).to_be_hidden()
    page.locator("#boosted .like").click()
    expect(page.locator("h2")).to_contain_text("More like “Intro · Lorem ipsum")
    assert len(page.locator("h2").text_content()) < 100


@pytest.mark.parametrize("show", [[], ["name"]])
def test_an_object_is_a_title_and_details_have_labels(page, browse, show):
    maker = {"name": "Acme", "towns": ["Leeds", "York"]}
    document = {"name": {"en": "Red kettle"}, "body": "It boils", "maker": maker, "unit_price": 0}
    browse([document], "?q=kettle", ["name", "body"], ["unit_price", "maker", *show])
    hit = page.locator("#boosted .hit")
    expect(hit.locator(".title")).to_have_text("Red kettle")
    expect(hit.locator(".excerpt")).to_have_text("It boils")
    expect(hit.locator("dt")).to_have_text(["unit price", "maker name", "maker towns"])
    expect(hit.locator("dd")).to_have_text(["0", "Acme", "Leeds, York"])


def test_read_all_keeps_paragraphs_lists_and_tables(page, browse):
    plain = "<b>First</b> line\n\nSecond line. " + "More. " * 50
    browse([{"title": "Kettle", "body": STRUCTURED, "care": plain}], "?q=kettle", ["title", "body", "care"])
    hit = page.locator("#boosted .hit")
    expect(hit).to_contain_text("Kettle · First part · Steel · Glass · Volume · 2 l · Lorem")
    hit.get_by_role("button", name="Read all").click()
    expect(hit.locator("ul li")).to_have_text(["Steel", "Glass"])
    expect(hit.locator("tr > *")).to_have_text(["Volume", "2 l"])
    expect(hit.locator(".excerpt p b")).to_have_count(30)
    assert "First line\n\nSecond line" in hit.inner_text()


@pytest.mark.parametrize("width", [340, 1200])
def test_open_texts_and_the_place_outlast_back_reload_and_show_more(page, browse, width):
    page.set_viewport_size({"width": width, "height": 700})
    browse([{"title": f"Kettle {number}", "body": LONG} for number in range(30)], "?q=kettle")
    hits = page.locator("#boosted .hit")
    for place in (1, 4, 9):
        hits.nth(place).get_by_role("button", name="Read all").click()
    page.locator("#boosted .more").scroll_into_view_if_needed()
    link = hits.nth(9).get_by_role("link")
    top = link.bounding_box()["y"]

    def unmoved(count):
        expect(hits).to_have_count(count)
        expect(page.get_by_role("button", name="Show less")).to_have_count(3)
        assert link.bounding_box()["y"] == pytest.approx(top, abs=1)

    link.click()
    expect(page.locator("h2")).to_contain_text("More like")
    expect(page.get_by_role("button", name="Show less")).to_have_count(0)
    page.go_back()
    unmoved(10)
    page.reload()
    unmoved(10)
    page.locator("#boosted .more").click()
    unmoved(20)
    hits.nth(4).get_by_role("button", name="Show less").click()
    expect(hits.nth(4).locator(".title")).to_be_in_viewport()


def test_more_like_this_opens_the_right_one_of_two_documents_with_one_id(page, browse, cluster, index):
    for name in ("kettle", "guitar"):
        fill(cluster, f"{index}-{name}", {"1": {"title": f"red {name}"}, "2": {"title": f"blue {name}"}})
        cluster.request("PUT", f"/{index}-{name}/_alias/{index}")
    browse(None, "?q=red", ["title"])
    for name in ("kettle", "guitar"):
        page.locator("#boosted").get_by_role("link", name=f"More like this: red {name}").click()
        expect(page.locator("h2")).to_have_text(f"More like “red {name}”")
        page.go_back()


@pytest.mark.parametrize(
    ("query", "bold"),
    [
        ("iphone", ["iPhone"]),
        ("スマートフォン", ["スマートフォン"]),
        ("iPhoneケース", ["iPhoneケース"]),
        ("東京の天気予報", ["東京の天気予報"]),
        ("usb ケース", ["ケース", "ＵＳＢ"]),
    ],
    ids=range(5),
)
def test_japanese_matches_are_found_and_bold_in_whole(page, browse, query, bold):
    filler = "これは私の長い前置きの文章です。" * 30
    body = f"{filler}新しいiPhoneケースとＵＳＢ端子つきスマートフォンで東京の天気予報を見る。{filler}"
    browse([{"title": "記事", "body": body}], f"?q={query}")
    expect(page.locator("#boosted .excerpt b")).to_have_text(bold)
