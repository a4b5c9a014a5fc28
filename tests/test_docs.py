"""The manual's `python` and `sh` examples, run in order, a page at a time, against a real engine."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import serendex
from tests.support.corpus import products, surprise_model
from tests.support.glossary import glossary, terms_model
from tests.support.official import official_client

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INDEX_NAME = re.compile(r"""(?:(?<=--index )|(?<=--to )|(?<=["'/]))products(?!\.\w)""")


def write_csv(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def shop(site, tmp_path, monkeypatch):
    """What the examples take for granted: two files, two models, and an index with the model installed."""
    monkeypatch.chdir(tmp_path)
    rows = [
        {"id": str(number), "title": title, "category": category, "price": number % 20 + 0.5}
        for number, (title, category) in enumerate(zip(*products(2000, seed=7), strict=True))
    ]
    write_csv("products.csv", rows)
    write_csv("glossary.csv", glossary())
    surprise_model().save("surprise")
    terms_model().save("terms")
    types = {"id": "keyword", "title": "text", "category": "keyword", "price": "float"}
    site.create(mappings={"properties": {name: {"type": kind} for name, kind in types.items()}})
    serendex.install(site.cluster, surprise_model(), index=site.name)
    serendex.load(site.cluster, rows, index=site.name, id_field="id")
    return site.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, shop, url, monkeypatch):
    monkeypatch.setenv("SERENDEX_URL", url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"client": official_client(url)}
    # The page's own `Elasticsearch(...)` gets the adapter that lets it talk to OpenSearch.
    monkeypatch.setattr("elasticsearch.Elasticsearch", official_client)
    for language, written in EXAMPLE.findall(page.read_text()):
        # A cluster that SERENDEX_URL names may have an index `products` of its own.
        code = INDEX_NAME.sub(shop, written).replace("http://localhost:9200", url)
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-eu", "-c", code], capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"{written}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
