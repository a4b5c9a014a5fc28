"""What all commands have in common."""

import json
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from serendex.cli import output
from serendex.cli.main import main
from serendex_indexer.cluster.local import free_port
from tests.support.corpus import surprise_model
from tests.support.glossary import terms_model

TRAINING = {"torch", "gensim", "sklearn", "tomotopy", "transformers"}
RUNTIME = {
    "numpy",
    "scipy",
    "onnxruntime",
    "elastic_transport",
    "elasticsearch",
    "fastapi",
    "pyarrow",
    "openpyxl",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("cli")
    surprise_model().save(made / "surprise")
    terms_model().save(made / "terms")
    terms_model().save(made / "damaged")
    next((made / "damaged").glob("*.onnx")).write_bytes(b"")
    (made / "few.csv").write_text("term,title\nchips,potato chips\n")
    return made


@pytest.mark.parametrize("command", [*main.list_commands(None), "train surprise", "train terms"])
def test_every_command_has_help(run, command):
    result = run(*command.split(), "--help")
    assert result.exit_code == 0
    assert f"Usage: serendex {command}" in result.stdout


@pytest.mark.parametrize(("first", "kinds"), [("terms", ["terms"]), ("absent", ["surprise", "terms"])])
def test_evaluate_prints_help_without_a_model(run, first, kinds):
    result = run("evaluate", first, "--help")
    assert result.exit_code == 0
    assert re.findall(r"With a (\w+) model", result.stdout) == kinds


def test_version_and_completion(run):
    assert run("--version").stdout == f"serendex {version('serendex')}\n"
    typed = {"_SERENDEX_COMPLETE": "bash_complete", "COMP_WORDS": "serendex train su", "COMP_CWORD": "2"}
    assert run(env=typed).stdout.strip() == "plain,surprise"


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--help"], set()),
        (["boost", "--help"], set()),
        (["explain", "surprise", "espresso potato chips"], {"numpy", "scipy"}),
        (["score", "surprise", "few.csv"], {"numpy", "scipy"}),
        (["suggest", "terms", "fizzy drink"], {"numpy", "onnxruntime"}),
    ],
    ids=str,
)
def test_a_command_imports_only_what_it_uses(folder, arguments, needed):
    program = (
        f"import json, sys; from serendex.cli.main import main; main({arguments}, standalone_mode=False); "
        "print(); print(json.dumps(list(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, capture_output=True, text=True, check=True
    )
    assert set(json.loads(done.stdout.splitlines()[-1])) & (TRAINING | RUNTIME) <= needed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("status --index {index} --url {nowhere}", "no cluster answers at http://127.0.0.1"),
        ("search chips --field title --index {index} --url {url}", "no such index"),
        ("install surprise --index {index} --url {url}", "{index}"),
        ("reindex --index {index} --url {url}", "no such index"),
        ("train surprise few.csv --text title --out new", "at least"),
        ("train surprise few.csv --text name --out new", "no column 'name'"),
        ("train terms few.csv --term term --text title --encoder none --out new", "term"),
        ("score surprise absent.csv", "absent.csv does not exist"),
        ("score terms few.csv", "needs a surprise model"),
        ("suggest damaged drink", "damaged"),
        ("evaluate absent few.csv", "not a model folder"),
    ],
)
def test_an_error_is_one_line(run, folder, url, index, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    values = {"url": url, "index": index, "nowhere": f"http://127.0.0.1:{free_port()}"}
    result = run("--quiet", *arguments.format(**values).split())
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert message.format(**values) in line


def test_a_table_aligns_wide_characters_and_disarms_control_codes(capsys):
    output.print_table(["Title", "Score"], [["抹茶", 0.5], ["a\x1b[2J\nb", 1.0]])
    assert capsys.readouterr().out.splitlines() == ["Title    Score", "抹茶     0.50", "a [2J b  1.00"]


def test_json_output_survives_a_lone_surrogate(capsysbinary):
    output.print_json_lines([{"title": "é\ud800"}])
    assert json.loads(capsysbinary.readouterr().out.decode()) == {"title": "é\ud800"}
