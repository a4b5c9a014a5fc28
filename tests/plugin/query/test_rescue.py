"""Searches that a terms model rescues."""

import asyncio
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import serendex
from serendex.query.rescue import Rescue
from serendex.query.search import search
from tests.support.glossary import terms_model
from tests.support.shop import fill, filled, ids

TITLES = [
    *(f"hummus tub {number}" for number in range(30)),
    *(f"soda bottle {number}" for number in range(30)),
    *(f"laser printer {number}" for number in range(30)),
    "wireless keyboard",
    "lazer pritner",
    "fizzy sweet drink",
    "made in spain",
]


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, {title: {"title": title} for title in TITLES}) as index:
        yield index


@pytest.fixture
def find(cluster, shop):
    return lambda text, **options: search(cluster, text, **{"index": shop, "terms": terms_model(), **options})


def test_a_description_finds_what_it_describes(find):
    found = find("spread made from chickpeas")
    assert (found.rescue.kind, found.rescue.terms[0]) == ("terms", "hummus")
    assert "hummus" in found.hits[0].text
    own_words = find("spread made from chickpeas", terms=None)
    assert (ids(own_words), own_words.rescue) == (["made in spain"], None)


def test_a_typo_finds_what_its_correction_does(find):
    found = find("keybaord")
    assert (found.rescue, ids(found)) == (Rescue("spelling", ("keyboard",)), ["wireless keyboard"])


def test_a_typo_that_one_document_shares_is_still_corrected(find):
    found = find("pritner")
    assert (found.rescue, found.total) == (Rescue("spelling", ("printer",)), 30)


@pytest.mark.parametrize("text", ["hummus", "fizzy sweet drink", "lazer pritner", "wireless"])
def test_a_text_that_finds_its_documents_is_left_alone(find, text):
    assert find(text) == find(text, terms=None)


@pytest.mark.parametrize("text", ["spread made from chickpeas", "humus"])
def test_a_rescue_names_nothing_that_the_filter_hides(find, text):
    found = find(text, filter={"bool": {"must_not": {"match": {"title": "hummus"}}}})
    assert "hummus" not in str(found)


def test_the_pages_of_several_terms_hold_each_document_once(find):
    text = "fizzy chickpea cola dip"
    whole = find(text, size=200)
    assert {"hummus", "soda"} <= set(whole.rescue.terms)
    assert {"hummus", "soda"} <= {hit.text.split()[0] for hit in whole.hits[:5]}
    pages = [id for start in range(0, whole.total, 7) for id in ids(find(text, size=7, offset=start))]
    assert pages == ids(whole)
    assert len(set(pages)) == whole.total


def test_keywords_with_one_too_many_still_find_their_documents(find):
    found = find("fizzy wireless keyboard")
    assert "wireless keyboard" in ids(found)[:5]
    assert "wireless keyboard" in found.rescue.terms


def test_a_near_miss_does_not_outrank_a_sure_prediction(cluster, index):
    titles = [*TITLES, "lasagna made from chickpeas"]
    fill(
        cluster,
        index,
        {title: {"title": title} for title in titles} | {str(n): {"title": "tea"} for n in range(900)},
    )
    found = search(cluster, "spread made from chickpeas", index=index, terms=terms_model())
    assert [hit.text.split()[0] for hit in found.hits[:2]] == ["hummus", "lasagna"]


def test_the_command_says_what_it_searched(run, url, shop, tmp_path):
    terms_model().save(tmp_path / "terms")
    result = run("search", "keybaord", "--url", url, "--index", shop, "--terms", tmp_path / "terms")
    assert "Showing results for keyboard" in result.stderr
    assert "wireless keyboard" in result.stdout


def test_the_manuals_recipes_rescue_an_applications_own_query(cluster, shop):
    def send(index, body):
        return cluster.request("POST", f"/{shop}/_search", body=body)

    page = (Path(__file__).parents[3] / "docs" / "ranking.md").read_text(encoding="utf-8")
    names = {"serendex": serendex, "terms": terms_model(), "client": SimpleNamespace(search=send)}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "def find" in code:
            exec(code, names)
    async_client = SimpleNamespace(search=partial(asyncio.to_thread, send))
    for text, meant in {
        "soda": "soda",
        "keybaord": "keyboard",
        "spread made from chickpeas": "hummus",
    }.items():
        for searched, reply in (names["find"](text), asyncio.run(names["find_async"](async_client, text))):
            assert searched == meant
            assert meant in reply["hits"]["hits"][0]["_id"]
