"""`review`, as a real process and in a browser."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

import serendex
from serendex_indexer.load import load
from serendex_models.surprise.highest import highest
from tests.support.browsers import ChromiumTab, launched_chromium
from tests.support.corpus import products, surprise_model
from tests.support.programs import serving

HOSTILE = "<img src=x onerror=alert(1)> =cappuccino potato chips"
TITLES = [HOSTILE, *products(1000)[0]]
SHOWN = "document.getElementById('text').textContent"
COUNT = "document.getElementById('count').textContent"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    surprise_model().save("model")
    Path("shop.jsonl").write_text("\n".join(json.dumps({"title": t}) for t in TITLES), encoding="utf-8")


@contextmanager
def reviewing(*arguments):
    program = Path(sys.executable).with_name("serendex")
    with serving(program, "review", "model", *arguments, "--no-browser", stdout=subprocess.PIPE) as started:
        yield started


def saved():
    lines = Path("grades.jsonl").read_text(encoding="utf-8").splitlines()
    return [(row["text"], row["grade"]) for row in map(json.loads, lines)]


def test_keys_grade_the_highest_texts_and_training_learns_them(shop, run):
    texts = highest(surprise_model(), TITLES, 40)
    with launched_chromium() as browser, reviewing("shop.jsonl", "--top", "40") as (client, process):
        page = browser.new_page()
        tab = ChromiumTab(page)
        tab.open(str(client.base_url))
        tab.wait_for(SHOWN, texts[0])
        assert Axe().run(page).violations_count == 0
        tab.type("21x0")
        tab.press("Backspace")
        tab.wait_for(SHOWN, texts[2])
        tab.click("document.querySelector('[data-key=\"1\"]')")
        tab.press("ArrowRight")
        tab.type("0")
        tab.wait_for(COUNT, "4 of 40 graded")
        assert saved() == [(texts[0], 2), (texts[1], 1), (texts[2], 0), (texts[2], 1), (texts[4], 0)]
        tab.reload()
        tab.wait_for(SHOWN, texts[5])
        tab.type("0" * 34)
        tab.wait_for(COUNT, "38 of 40 graded")
        for _ in range(39 - texts.index(HOSTILE)):
            tab.press("Backspace")
        tab.wait_for(SHOWN, HOSTILE)
        assert tab.evaluate("document.images.length") == 0

        process.kill()
        process.wait()
        tab.type("2")
        tab.wait_for(
            "document.getElementById('problem').textContent", "Not saved: serendex review has stopped."
        )
        assert tab.evaluate(SHOWN) == HOSTILE

    options = "--text", "title", "--encoder", "none", "--grades", "grades.jsonl", "--out", "model"
    assert run("train", "surprise", "shop.jsonl", *options).exit_code == 0
    scores = serendex.SurpriseModel.load("model").score(texts[:6])
    assert min(scores[:3]) >= 0.99
    assert scores[4:] == [0, 0]


def test_a_second_review_of_an_index_goes_on_from_the_first(shop, cluster, url, index):
    cluster.request("PUT", f"/{index}")
    serendex.install(cluster, surprise_model(), index=index)
    load(cluster, [{"title": title} for title in TITLES], index=index)
    cluster.request("POST", f"/{index}/_refresh")
    texts = highest(surprise_model(), TITLES, 4)
    Path("grades.jsonl").write_text(json.dumps({"text": texts[0], "grade": 1}), encoding="utf-8")
    with reviewing("--index", index, "--url", url, "--top", "3") as (client, _):
        rows = client.get("/texts").json()["texts"]
        assert [row["text"] for row in rows] == texts[1:]
        place = f"/grades/{rows[0]['key']}"
        assert client.put(place, json={"grade": 3}).status_code == 422
        assert client.put("/grades/0", json={"grade": 0}).status_code == 404
        assert client.put(place, json={"grade": 0}, headers={"host": "shop.example"}).status_code == 400
        assert client.put(place, json={"grade": 2}).status_code == 204
    assert saved() == [(texts[0], 1), (texts[1], 2)]


@pytest.mark.parametrize(("name", "message"), [("shop.jsonl", "text"), ("grades.csv", "like grades.jsonl")])
def test_a_file_that_is_not_for_grades_is_left_alone(shop, run, name, message):
    before = Path("shop.jsonl").read_bytes()
    result = run("review", "model", "shop.jsonl", "--grades", name, "--no-browser")
    assert result.exit_code == 1
    assert message in result.stderr
    assert Path("shop.jsonl").read_bytes() == before
    assert not Path("grades.csv").exists()


def test_nothing_to_grade_is_one_line(shop, run):
    Path("other.jsonl").write_text('{"title": "qwzx zzz"}', encoding="utf-8")
    result = run("review", "model", "other.jsonl", "--no-browser")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "no text left" in result.stderr
