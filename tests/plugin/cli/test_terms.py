import json

import pytest

from serendex_indexer.cluster.gather import gather_text
from serendex_indexer.load import load
from serendex_models.errors import SerendexError
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.training import train_terms
from tests.support.glossary import glossary, shop_documents, terms_model


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def fill(cluster, index, rows):
    cluster.request("PUT", f"/{index}")
    load(cluster, rows, index=index)
    cluster.request("POST", f"/{index}/_refresh")


@pytest.fixture
def model(tmp_path):
    terms_model().save(tmp_path / "terms")
    return tmp_path / "terms"


def test_training_from_a_file_with_unlabelled_text_and_a_design(run, tmp_path):
    rows = write(tmp_path / "glossary.jsonl", [*glossary(), {"term": 404, "text": "page not found"}])
    more = write(tmp_path / "more.jsonl", [{"text": "the printer is out of toner"}, {"text": None}])
    options = [
        "--term",
        "term",
        "--unlabelled",
        more,
        "--encoder",
        "none",
        "--layers",
        "128,64",
        "--l2",
        "1e-5",
    ]
    result = run("train", "terms", rows, *options, "--out", tmp_path / "out")
    assert (result.exit_code, result.stdout) == (0, "")
    trained = Suggester.load(tmp_path / "out")
    assert (trained.settings["layers"], trained.summary["unlabelled"]) == ([128, 64], 1)
    assert trained.suggest("page not found")[0].term == "404"


def test_suggest_prints_a_table_or_json_and_honours_blocked_terms(run, model, tmp_path):
    assert run("suggest", model, "junk email").stdout.splitlines()[1].startswith("spam")
    (found,) = json.loads(run("suggest", model, "junk email", "--json", "--describe", "--top", 1).stdout)[
        "suggestions"
    ]
    assert list(found) == ["term", "confidence", "kind", "description"]
    (tmp_path / "blocked.txt").write_text("\ufeffSpam\r\n")
    assert "spam" not in run("suggest", model, "junk email", "--blocked", tmp_path / "blocked.txt").stdout
    nothing = run("suggest", model, "xqzv")
    assert (nothing.exit_code, nothing.stdout) == (0, "")


def test_suggest_adds_suggestions_to_each_row_of_a_file_in_order(run, model, tmp_path):
    rows = write(
        tmp_path / "rows.jsonl", [{"id": "007", "q": "junk email"}, {"id": 2, "q": None}, {"q": "paper, ink"}]
    )
    result = run("suggest", model, "--file", rows, "--text", "q", "--top", 3, "--min-confidence", 0)
    first, empty, last = map(json.loads, result.stdout.splitlines())
    assert (first["id"], len(first["suggestions"]), list(first["suggestions"][0])) == (
        "007",
        3,
        ["term", "confidence", "kind"],
    )
    assert (empty["suggestions"], last["suggestions"][0]["term"]) == ([], "printer")


def test_evaluate_counts_hits_and_writes_a_report_in_which_text_stays_text(run, model, tmp_path):
    rows = [
        *glossary()[8:11],
        *({"term": row["term"].upper() + "S", "text": f"{row['text']} again"} for row in glossary()[:8]),
        {"term": "spam", "text": "paper and ink <script>"},
        {"term": "mouse", "text": "clicks"},
    ]
    result = run("evaluate", model, write(tmp_path / "test.jsonl", rows), "--out", tmp_path / "report.html")
    summary = json.loads(result.stdout)
    assert (summary["rows"], summary["training_rows"], summary["lacking_terms"]) == (10, 3, ["mouse"])
    assert summary["model"] == terms_model().id
    assert list(summary["accuracy"]) == ["Serendex", "BM25", "Naive Bayes", "MLP", "Linear SVM", "RBF SVM"]
    assert [summary["accuracy"][name]["top_1"] for name in ("Serendex", "BM25", "Linear SVM")] == [0.8] * 3
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ("characters typed", "Calibration", "paper and ink &lt;script&gt;"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train terms {rows} --term name --out {out}", "'term', 'text'"),
        ("train terms {rows} --term term --layers wide --out {out}", "512,256"),
        ("train terms {rows} --term term --keyword term --out {out}", "not both"),
        ("train terms {rows} --term term --out {rows}", "is a file"),
        ("suggest {model}", "either TEXT or --file"),
        ("suggest {out} junk", "not a model folder"),
        ("evaluate {model} {rows} --term text", "check the columns"),
    ],
)
def test_mistakes_get_one_clear_line(run, model, tmp_path, arguments, message):
    places = {"rows": write(tmp_path / "rows.jsonl", glossary()), "out": tmp_path / "out", "model": model}
    result = run(*(word.format(**places) for word in arguments.split()))
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("options", [[], ["--keyword", "kind"]])
def test_every_term_mined_from_an_index_finds_documents(run, url, cluster, index, tmp_path, options):
    fill(cluster, index, shop_documents())
    source = ["--index", index, "--url", url, "--text", "title"]
    assert (
        run("train", "terms", *source, *options, "--encoder", "none", "--out", tmp_path / "out").exit_code
        == 0
    )
    terms = Suggester.load(tmp_path / "out").terms
    assert "ice cream" in terms
    for term in terms:
        assert cluster.request("POST", f"/{index}/_count", body={"query": {"match_phrase": {"title": term}}})[
            "count"
        ]


def test_one_model_from_documents_names_a_glossary_a_log_and_a_dictionary(run, tmp_path):
    rows = [row | {"note": "Chilled", "brand": None} for row in shop_documents()]
    documents = write(tmp_path / "rows.jsonl", [*rows, {"title": "Hot sauce", "brand": ["Zorblax"]}])
    files = {
        "glossary": "Term,Text\nsoda,pop\n",
        "log": "query;count\nlemon soda;90\nlemon cola;1\n",
        "dictionary": "term,text\nramekin,a small dish for baking\n",
    }
    options = ["--text", "title", "--text", "note", "--names", "brand", "--encoder", "none"]
    for name, content in files.items():
        (tmp_path / f"{name}.csv").write_text(content)
        options += [f"--{name}", tmp_path / f"{name}.csv"]
    assert run("train", "terms", documents, *options, "--out", tmp_path / "out").exit_code == 0
    model = Suggester.load(tmp_path / "out")
    firsts = [model.suggest(text)[0].term for text in ("zor", "pop", "le", "small baking dish")]
    assert firsts == ["Zorblax", "soda", "lemon soda", "ramekin"]
    assert not [phrase for phrase in [*model.phrases(), *model.terms] if " chilled" in phrase]


def test_a_log_alone_is_enough(run, tmp_path):
    rows = write(
        tmp_path / "log.jsonl", [{"query": row["kind"], "clicked": row["title"]} for row in shop_documents()]
    )
    assert run("train", "terms", "--log", rows, "--encoder", "none", "--out", tmp_path / "out").exit_code == 0
    assert Suggester.load(tmp_path / "out").suggest("ic")[0].term == "ice cream"


def test_evaluate_types_held_out_documents_beside_the_engine(run, url, cluster, tmp_path):
    rows = shop_documents()
    train_terms([row["title"] for row in rows[::2]], encoder=None).save(tmp_path / "mined")
    options = ["--text", "title", "--search-as-you-type", "--url", url, "--out", tmp_path / "report.html"]
    summary = json.loads(
        run("evaluate", tmp_path / "mined", write(tmp_path / "rows.jsonl", rows), *options).stdout
    )
    assert (summary["rows"], summary["training_rows"]) == (72, 72)
    assert list(summary["accuracy"]) == ["word", "phrase", "typo"]
    for methods in summary["accuracy"].values():
        assert methods["Serendex"]["top_5"] > 0.9
        assert methods["search_as_you_type"]["top_5"] > 0.3
    assert not cluster.request("GET", "/_resolve/index/serendex-evaluate-*")["indices"]


def test_gathering_asks_an_index_what_each_term_is(run, url, cluster, index, tmp_path):
    wanted = ["What is spam? Mail that nobody asked for.", "プリンターとは、紙に印刷する機械です。"]
    long = "Filler words. " * 100 + "A firewall is a barrier. " + "More filler. " * 100
    fill(cluster, index, [{"body": text} for text in [*wanted, long, "We sell spam and firewall kits."]])
    spam, printer, firewall = gather_text(
        cluster, ["spam", "プリンター", "firewall", "spam"], index=index, field="body"
    )
    assert [spam, printer] == wanted
    assert "A firewall is a barrier" in firewall
    assert len(firewall) <= 500
    options = ["--term", "term", "--gather", index, "body", "--url", url, "--encoder", "none"]
    run("train", "terms", write(tmp_path / "rows.jsonl", glossary()), *options, "--out", tmp_path / "out")
    assert Suggester.load(tmp_path / "out").summary["unlabelled"] == 2
    for place, message in (
        ({"index": index, "field": "other"}, "check the field"),
        ({"index": f"{index}-x", "field": "body"}, "index"),
    ):
        with pytest.raises(SerendexError, match=message):
            list(gather_text(cluster, ["spam"], **place))
