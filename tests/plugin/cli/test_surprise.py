import csv
import json
import re

import pytest

from serendex_indexer.load import load
from serendex_models.surprise.highest import highest
from serendex_models.surprise.model import SurpriseModel
from tests.support.corpus import products, surprise_model


def write_csv(path, **columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("surprise") / "model"
    surprise_model().save(path)
    return path


@pytest.fixture
def held_out(tmp_path):
    titles, groups = products(300, seed=9)
    titles[:10] = [f"<script>alert(1)</script> lipstick drill hammer {n}" for n in range(10)]
    return write_csv(tmp_path / "held.csv", title=titles, category=groups, odd=[1] * 10 + [0] * 290)


def test_train_gives_the_model_that_python_does(run, tmp_path):
    titles, groups = products(3000)
    file = write_csv(tmp_path / "shop.csv", Title=titles, category=groups)
    result = run(
        "train",
        "surprise",
        file,
        "--text",
        "title",
        "--group",
        "category",
        "--encoder",
        "none",
        "--out",
        tmp_path / "m",
    )
    table, verdict = result.stdout.split("\n\n")
    assert len(table.splitlines()) == 11
    assert highest(surprise_model(), titles, 1)[0] in table.splitlines()[1]
    assert "may not suit" in verdict
    report = "--group", "category", "--out", tmp_path / "r.html"
    assert run("evaluate", tmp_path / "m", file, *report).stdout.startswith(verdict)
    assert SurpriseModel.load(tmp_path / "m").id == surprise_model().id


def test_train_joins_columns_and_takes_labels(run, tmp_path):
    titles, groups = products(400)
    names, bodies = zip(*(title.split(maxsplit=1) for title in titles), strict=True)
    file = write_csv(tmp_path / "shop.csv", name=names, body=bodies, liked=[g == "pets" for g in groups])
    run(
        "train",
        "surprise",
        file,
        "--text",
        "name",
        "--text",
        "body",
        "--label",
        "liked",
        "--out",
        tmp_path / "m",
    )
    model = SurpriseModel.load(tmp_path / "m")
    assert (model.method, model.fields, model.summary["texts"]) == ("svm", ("name", "body"), 400)


def test_train_and_evaluate_read_an_index(run, cluster, url, index, tmp_path):
    rows = [{"item": {"name": title}, "kind": [group]} for title, group in zip(*products(500), strict=True)]
    load(cluster, rows, index=index)
    cluster.request("POST", f"/{index}/_refresh")
    source = "--index", index, "--url", url, "--group", "kind"
    run("train", "surprise", *source, "--text", "item.name", "--encoder", "none", "--out", tmp_path / "m")
    summary = SurpriseModel.load(tmp_path / "m").summary
    assert (summary["texts"], summary["groups"]) == (500, 12)
    assert "This model" in run("evaluate", tmp_path / "m", *source, "--out", tmp_path / "r.html").stdout


def test_a_small_corpus_is_one_line_and_leaves_no_folder(run, tmp_path):
    file = write_csv(tmp_path / "shop.csv", title=products(5)[0])
    result = run("train", "surprise", file, "--text", "title", "--out", tmp_path / "m")
    assert result.exit_code == 1
    assert "too small" in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "m").exists()


def test_score_prints_each_row_in_order_with_its_object(run, folder, tmp_path):
    titles = ["cappuccino potato chips", "", *products(5000, seed=5)[0]]
    file = write_csv(tmp_path / "rows.csv", id=[f"{n:05}" for n in range(len(titles))], name=titles)
    rows = [json.loads(line) for line in run("score", folder, file, "--text", "name").stdout.splitlines()]
    assert [(row["id"], row["name"] or "") for row in rows] == [
        (f"{n:05}", title) for n, title in enumerate(titles)
    ]
    assert [row["surprise"]["score"] for row in rows] == pytest.approx(
        surprise_model().score(titles), abs=2e-4
    )
    assert rows[0]["surprise"]["model"] == surprise_model().id


def test_score_names_a_missing_column(run, folder, tmp_path):
    result = run("score", folder, write_csv(tmp_path / "rows.csv", name=["chips"], price=[1]))
    assert result.exit_code == 1
    assert "title" in result.stderr


def test_explain_in_the_terminal_and_as_json(run, folder):
    shown = run("explain", folder, "Cappuccino potato chips qwzx").stdout
    assert '"cappuccino" clashes with "potato chips"' in shown
    assert "unknown: qwzx" in shown
    assert (
        json.loads(run("explain", folder, "Cappuccino potato chips", "--json").stdout)["words"][0]["side"]
        == 0
    )
    assert "nothing to judge" in run("explain", folder, "").stdout
    plain = run("explain", folder, "salted crunchy potato chips").stdout
    assert "no clash" in plain
    assert "Side" not in plain


@pytest.mark.parametrize(
    ("options", "trial"),
    [((), "splices"), (("--group", "category"), "splices"), (("--label", "odd"), "labels")],
)
def test_evaluate_writes_one_self_contained_report(run, folder, held_out, tmp_path, options, trial):
    result = run("evaluate", folder, held_out, *options, "--out", tmp_path / "new" / "report.html")
    header, ours, *others, positives, _ = result.stdout.split("\n\n")[-1].splitlines()
    assert positives.split()[0] == "Positives"
    assert trial in header
    assert float(ours.split()[2]) > 0.9
    assert len(others) == 9
    page = (tmp_path / "new" / "report.html").read_text()
    for part in (
        "Most surprising",
        "Least surprising",
        "ROC curves",
        "Distribution",
        "coverage",
        "Topics",
        "DPP",
    ):
        assert part in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_evaluate_never_writes_over_the_rows(run, folder, held_out):
    before = held_out.read_bytes()
    assert run("evaluate", folder, held_out, "--out", held_out).exit_code == 2
    assert held_out.read_bytes() == before


def test_evaluate_refuses_texts_of_another_kind(run, folder, tmp_path):
    result = run("evaluate", folder, write_csv(tmp_path / "rows.csv", title=["qwzx zzz"] * 50, n=range(50)))
    assert result.exit_code == 1
    assert "only 0 of 50" in result.stderr


def test_evaluate_leaves_out_the_training_rows(run, folder, tmp_path):
    file = write_csv(tmp_path / "all.csv", title=products(3000)[0], n=range(3000))
    shown = run("evaluate", folder, file, "--out", tmp_path / "r.html").stdout
    measured, left_out = re.search(
        r"on (\d+) of 3,000 texts. 2,(\d+) that the model was trained on", shown
    ).groups()
    assert 150 < int(measured) == 1000 - int(left_out) <= 240
    assert "learnt from only 3,000 texts" in shown


def test_evaluate_takes_grades_and_counts_the_positives(run, folder, tmp_path):
    titles = ["lipstick drill hammer"] * 6 + ["new guitar piano latte"] * 7 + products(100)[0]
    file = write_csv(tmp_path / "graded.csv", title=titles, grade=[2] * 6 + [1] * 7 + [0] * 100)
    shown = run("evaluate", folder, file, "--label", "grade", "--out", tmp_path / "r.html").stdout
    assert "agrees well" in shown
    assert "13 positives and 100 negatives" in shown
    assert re.search(r"AUC, grade 2.*Positives +13 +6", shown, re.DOTALL)


def test_evaluate_refuses_an_empty_label_column(run, folder, tmp_path):
    file = write_csv(tmp_path / "rows.csv", title=products(100, seed=9)[0], grade=[""] * 100)
    result = run("evaluate", folder, file, "--label", "grade", "--out", tmp_path / "r.html")
    assert result.exit_code == 1
    assert "column is empty" in result.stderr
    assert not (tmp_path / "r.html").exists()


def test_train_reads_the_words_to_ignore_from_a_file(run, tmp_path):
    titles, groups = products(500)
    (tmp_path / "brands.txt").write_text("Lipstick\n\nGuitar Drum\n")
    options = "--text", "title", "--encoder", "none", "--ignore", tmp_path / "brands.txt"
    run(
        "train",
        "surprise",
        write_csv(tmp_path / "shop.csv", title=titles, kind=groups),
        *options,
        "--out",
        tmp_path / "m",
    )
    assert (
        len(set(SurpriseModel.load(tmp_path / "m").score(["saw drill", "guitar drum saw drill lipsticks"])))
        == 1
    )


def test_grades_come_from_a_spreadsheet_and_are_no_test_of_the_model(run, tmp_path):
    titles, groups = products(600)
    odd = [f"lipstick {title}" for title in titles[:30]]
    shop = write_csv(tmp_path / "shop.csv", title=titles, kind=groups)
    grades = write_csv(tmp_path / "grades.csv", Text=[*odd, "latte drill"], Grade=[*[0, 2] * 15, ""])
    options = "--text", "title", "--encoder", "none", "--grades", grades, "--out", tmp_path / "m"
    run("train", "surprise", shop, *options)
    assert SurpriseModel.load(tmp_path / "m").summary["grades"] == 30
    assert "was graded 0" in run("explain", tmp_path / "m", odd[0]).stdout
    options = "--text", "text", "--label", "grade", "--out", tmp_path / "r.html"
    assert "would flatter it" in run("evaluate", tmp_path / "m", grades, *options).stderr


def test_saved_grades_are_utf_8_whatever_the_catalogue_is(run, tmp_path):
    shop, grades = tmp_path / "shop.csv", tmp_path / "grades.jsonl"
    shop.write_text("\n".join(["title", *products(600)[0]]), encoding="cp1252")
    grades.write_text('{"text": "Café potato chips", "grade": 0}', encoding="utf-8")
    options = "--text", "title", "--encoder", "none", "--encoding", "cp1252", "--grades", grades
    run("train", "surprise", shop, *options, "--out", tmp_path / "m")
    assert SurpriseModel.load(tmp_path / "m").score(["café potato chips"]) == [0]
