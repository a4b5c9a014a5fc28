"""`evaluate` tells training rows from new ones, and its counts add up."""

import html
import json
import re

import pytest

from serendex_indexer.load import load
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.silence import UNRELATED
from tests.support.corpus import products, surprise_model
from tests.support.glossary import glossary, shop_documents


@pytest.fixture
def write(tmp_path):
    def written(rows, name="rows"):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return path

    return written


@pytest.fixture
def train(run, tmp_path):
    def trained(*arguments, out="model"):
        result = run("train", "terms", *arguments, "--encoder", "none", "--out", tmp_path / out)
        assert result.exit_code == 0, result.stderr
        return Suggester.load(tmp_path / out)

    return trained


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluated(*arguments):
        result = run("evaluate", tmp_path / "model", *arguments, "--out", tmp_path / "report.html")
        assert result.exit_code == 0, result.stderr
        summary = json.loads(result.stdout)
        assert summary["rows_read"] == summary["new_rows"] + summary["training_rows"] + summary["empty_rows"]
        return summary, (tmp_path / "report.html").read_text(encoding="utf-8")

    return evaluated


def shop():
    return [
        row | {"note": f"Batch {number} of {row['kind']}", "blurb": f"Try our {row['title']} today"}
        for number, row in enumerate(shop_documents())
    ]


def test_the_rows_of_every_source_are_training_rows(train, evaluate, write):
    described = [*glossary(), {"term": "mouse", "text": ["clicks on things", "moves the pointer"]}]
    files = {
        "glossary": described,
        "log": [{"query": "lemon soda", "count": 9, "clicked": "A tin of lemon soda"}],
        "dictionary": [{"term": "ramekin", "text": "a small dish for baking"}],
        "unlabelled": [{"title": "soda is sold in cans"}],
    }
    options = [part for name, rows in files.items() for part in (f"--{name}", write(rows, name))]
    train(write(shop()), "--text", "title", *options)
    texts = ["A tin of lemon soda", "lemon soda", "a small dish for baking", "soda is sold in cans"]
    summary, page = evaluate(write([*described, *({"term": "soda", "text": text} for text in texts)]))
    assert (summary["training_rows"], summary["measured_on_training_rows"]) == (len(described) + 4, True)
    assert "figures are too high" in page


@pytest.mark.parametrize(
    ("kept", "asked"),
    [
        ("title note", ""),
        ("title", "title"),
        ("title note", "note title"),
        ("title note blurb", "blurb"),
        ("title note blurb", "title blurb"),
    ],
)
def test_a_training_row_is_known_in_other_columns(train, evaluate, write, kept, asked):
    train(write(shop()[::2]), "--text", "title", "--text", "note")
    rows = write([{column: row[column] for column in kept.split()} for row in shop()])
    summary, _ = evaluate(rows, *(part for column in asked.split() for part in ("--text", column)))
    assert (summary["rows"], summary["training_rows"]) == (72, 72)


def test_an_index_is_read_in_the_models_own_fields(train, evaluate, write, url, cluster, index):
    train(write(shop()[::2]), "--text", "title")
    load(cluster, shop(), index=index)
    cluster.request("POST", f"/{index}/_refresh")
    for options in ([], ["--text", "blurb"]):
        summary, _ = evaluate("--index", index, "--url", url, *options)
        assert (summary["rows"], summary["training_rows"]) == (72, 72)


def test_a_file_with_none_of_the_columns_is_refused(run, train, write, tmp_path):
    train(write(shop()), "--text", "title")
    result = run("evaluate", tmp_path / "model", write([{"name": "soda", "price": 1}]))
    assert result.exit_code == 1
    assert "title" in result.stderr


def test_a_term_that_is_completed_is_no_miss_and_few_rows_say_so(train, evaluate, write):
    model = train(write(shop()), "--text", "title")
    assert "fizzy lemon" not in model.terms
    rows = [("fizzy lemon", "fizzy lem"), ("mouse", "clicks"), ("", "no term"), ("soda", " ")]
    summary, page = evaluate(write([{"term": term, "text": text} for term, text in rows]))
    assert (summary["rows"], summary["empty_rows"], summary["lacking_terms"]) == (2, 2, ["mouse"])
    assert summary["accuracy"]["Serendex"]["top_10"] == 1 - summary["unknown_terms"] / summary["rows"]
    assert "Too few rows to judge by: on 2," in page


def test_the_typing_report_lists_what_users_get(train, evaluate, write):
    model = train(write(shop()), "--text", "title")
    titles = [f"{first} {last}" for first in ("garlic", "lemon", "frozen") for last in ("bread", "yoghurt")]
    _, page = evaluate(write([{"title": title} for title in titles]))
    rows = re.findall(r"<tr><td>(.*?)</td><td>.*?</td><td>(.*?)</td>", page.split("Some misses")[1])
    misses = [tuple(map(html.unescape, row)) for row in rows]
    assert any(model.suggest(typed) != model.suggest(typed, min_confidence=0) for typed, _ in misses)
    for typed, listed in misses:
        assert listed == ", ".join(one.term for one in model.suggest(typed))


def test_a_glossary_alone_trains_as_descriptions_do(train, write):
    rows = write(glossary())
    assert train("--glossary", rows).id == train(rows, "--term", "term", out="other").id


def test_a_glossary_beside_documents_answers_new_descriptions(train, evaluate, write):
    """A large catalogue has a term for most words, so even unrelated sentences score high on it."""
    titles = [f"{text} {number}" for text in UNRELATED for number in range(6)] + products(1000)[0]
    train(
        write({"title": title} for title in titles), "--text", "title", "--glossary", write(glossary(), "g")
    )
    reworded = [row | {"text": " ".join(row["text"].split()[:0:-1])} for row in glossary()]
    assert evaluate(write(reworded))[0]["accuracy_by_default"]["top_1"] > 0.7


def test_a_glossary_of_synonyms_alone_still_completes_them(train, write):
    rows = [{"term": "sofa", "text": "couch"}, {"term": "soda", "text": "fizzy drink"}]
    assert train("--glossary", write(rows)).suggest("fizzy dr")[0].term == "soda"


def test_a_perfect_auc_on_a_few_texts_has_a_wide_interval(run, write, tmp_path):
    model, titles = surprise_model(), products(300, seed=9)[0]
    model.save(tmp_path / "model")
    ranked = [title for score, title in sorted(zip(model.score(titles), titles, strict=True)) if score]
    rows = [{"title": title, "odd": int(at > 10)} for at, title in enumerate(ranked[:11] + ranked[-11:])]
    shown = run("evaluate", tmp_path / "model", write(rows), "--label", "odd", "--out", tmp_path / "r.html")
    low = re.search(r"AUC 1.00 \(95% interval (\S+) to 1.00\)", shown.stdout)
    assert 0.7 < float(low[1]) < 0.9
    assert "only 11 texts" in shown.stdout
