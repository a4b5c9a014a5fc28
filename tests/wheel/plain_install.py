"""The built wheel, with no extras, in a fresh environment outside the checkout. `make wheel` runs this."""

import json
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.corpus import products, surprise_model
from tests.support.glossary import train
from tests.support.programs import serving

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel():
    return max((ROOT / "dist").glob("serendex-*.whl"), key=lambda file: file.stat().st_mtime)


@pytest.fixture(scope="module")
def home(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", wheel], check=True, capture_output=True)
    surprise_model().save(folder / "surprise")
    train(encoder="auto").save(folder / "terms")  # As by default, so that serving needs the tokenizer.
    return folder


def output(home, program, *arguments, status=0):
    done = subprocess.run([home / "bin" / program, *arguments], cwd=home, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    source = {
        file.relative_to(ROOT / root).as_posix()
        for root in ("models", "indexer", "plugin")
        for file in (ROOT / root).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert shipped == source
    assert {
        f"{package}/py.typed" for package in ("serendex", "serendex_indexer", "serendex_models")
    } <= shipped


def test_training_is_left_out_and_says_how_to_get_it(home):
    installed = {package["name"] for package in json.loads(output(home, "pip", "list", "--format=json"))}
    assert not installed & {"torch", "gensim", "scikit-learn", "transformers", "tomotopy", "pyarrow"}
    (home / "few.csv").write_text("title\npotato chips\n")
    for kind in ("surprise", "terms"):
        message = output(
            home, "serendex", "train", kind, "few.csv", "--text", "title", "--out", "x", status=1
        )
        assert message.endswith("pip install 'serendex[train]'\n")
    every_name = "import serendex; print(len([getattr(serendex, name) for name in serendex.__all__]))"
    assert int(output(home, "python", "-c", every_name)) > 0


def test_the_main_job(home, url, index):
    titles = [*products(199, 1)[0], "cherry soda"]  # The service offers only terms that find a document.
    (home / "rows.jsonl").write_text("".join(json.dumps({"title": title}) + "\n" for title in titles))
    scored = [
        json.loads(line) for line in output(home, "serendex", "score", "surprise", "rows.jsonl").splitlines()
    ]
    assert [row["surprise"]["score"] for row in scored] == pytest.approx(
        surprise_model().score(titles), abs=1e-4
    )
    # The glossary has neither word, so only the encoder can answer.
    assert "soda" in output(home, "serendex", "suggest", "terms", "sparkling lemonade").splitlines()[1]

    cluster = ["--url", url, "--index", index]
    output(home, "serendex", "load", "rows.jsonl", *cluster)
    output(home, "serendex", "install", "surprise", *cluster)
    assert "Scored 200 documents" in output(home, "serendex", "reindex", *cluster)
    program = [home / "bin" / "serendex", "serve", "--terms", "terms", "--field", "title", *cluster]
    with serving(*program, cwd=home) as (service, _):
        suggestions = service.get("/suggest", params={"q": "sparkling lemonade"}).json()["suggestions"]
        assert suggestions[0]["term"] == "soda"
        assert service.get("/search", params={"q": titles[0]}).json()["hits"]
        assert "<html" in service.get("/").text
    output(home, "serendex", "uninstall", *cluster)
