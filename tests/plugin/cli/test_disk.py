"""A damaged cache file and a failed save each give one line that names the file."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from huggingface_hub import constants

from serendex_models import download, extras
from serendex_models.terms.sources.dictionary import WORDNET_FILE
from serendex_models.terms.train import pretrained
from tests.support.corpus import products, surprise_model
from tests.support.glossary import glossary, shop_documents, terms_model

MINING = "train terms shop.jsonl --text title --out new"
# Past this limit a write fails as on a full disk: in the middle, and with no file's name in the error.
ON_A_FULL_DISK = (
    "import resource; from serendex.cli.main import main; "
    "resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)); main()"
)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    titles = [{"title": title} for title in products(600, seed=9)[0]]
    for name, rows in {"shop": shop_documents(), "glossary": glossary(), "titles": titles}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    (tmp_path / "cache" / "demo").mkdir(parents=True)
    monkeypatch.setenv("SERENDEX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def error_of(run):
    def one_line(command):
        result = run("--quiet", *command.split())
        (line,) = result.stderr.splitlines()
        assert result.exit_code == 1
        return line

    return one_line


@pytest.mark.parametrize("content", [b"", b'{"senses": [["a', b"\xff\0", b"[]", b'{"senses": [3]}'])
def test_damaged_wordnet(error_of, cache, content):
    (cache / WORDNET_FILE).write_bytes(content)
    line = error_of(f"{MINING} --encoder none --dictionary wordnet")
    assert f"{cache / WORDNET_FILE} is damaged; delete it" in line


@pytest.mark.parametrize("content", [b"", b"text", gzip.compress(b'{"id": "1"}\n' * 99)[:-9]])
def test_damaged_demo_data(error_of, cache, url, content):
    (cache / "demo" / "foods.jsonl.gz").write_bytes(content)
    assert "foods.jsonl.gz is damaged; delete it" in error_of(f"demo --no-serve --encoder none --url {url}")


@pytest.mark.parametrize("part", ["file", "entry"])
def test_damaged_encodings(error_of, cache, monkeypatch, part):
    monkeypatch.setattr(pretrained, "_export", lambda name, _: pretrained.ExportedEncoder(name, b"a", "b"))
    for wording in (False, True):
        pretrained.export_encoder("some/encoder", wording=wording)
    (file,) = cache.glob("*.sqlite")
    if part == "file":
        file.write_bytes(file.read_bytes()[:5000])
    else:
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE item SET value = x'00'")
    line = error_of(f"{MINING} --encoder some/encoder --dictionary none")
    assert str(file) in line
    assert "delete it" in line


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_download_of_an_encoder(error_of, cache, monkeypatch, name):
    import transformers

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    kept = cache / "models--some--encoder"
    (kept / "refs").mkdir(parents=True)
    (kept / "refs" / "main").write_text("0" * 40, encoding="utf-8")
    files = kept / "snapshots" / ("0" * 40)
    config = transformers.BertConfig(vocab_size=9, hidden_size=4, num_hidden_layers=1, num_attention_heads=1)
    transformers.BertModel(config).save_pretrained(files)
    transformers.BertTokenizer().save_pretrained(files)
    (files / name).write_bytes((files / name).read_bytes()[:50])
    assert f"{kept} is damaged" in error_of(f"{MINING} --encoder some/encoder --dictionary none")


def test_a_download_that_cannot_be_kept(error_of, cache, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(download, "_download", full)
    line = error_of(f"{MINING} --encoder none --dictionary wordnet")
    assert f"cannot write {cache / WORDNET_FILE} (No space" in line
    assert [entry.name for entry in cache.iterdir()] == ["demo"]


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("train surprise titles.jsonl --text title --encoder none --out surprise", "surprise"),
        ("train terms glossary.jsonl --term term --text text --encoder none --out terms", "terms"),
        ("evaluate surprise titles.jsonl --out report.html", "report.html"),
        ("evaluate terms glossary.jsonl --out report.html", "report.html"),
        ("score surprise titles.jsonl", "standard output"),
        ("suggest terms --file glossary.jsonl --text text", "standard output"),
        ("load shop.jsonl --type title=long --index {index} --url {url}", "shop.jsonl.rejected.jsonl"),
    ],
)
def test_a_failed_save_names_its_file_and_keeps_the_models(tmp_path, url, index, command, file):
    surprise_model().save("surprise")
    terms_model().save("terms")
    before = {entry: entry.read_bytes() for entry in tmp_path.glob("*/*.*")}
    program = [
        sys.executable,
        "-B",
        "-c",
        ON_A_FULL_DISK,
        "-q",
        *command.format(index=index, url=url).split(),
    ]
    with (tmp_path / "out").open("wb") as out:
        stdout = out if file == "standard output" else subprocess.DEVNULL
        done = subprocess.run(program, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    assert done.stderr.splitlines()[-1].startswith(f"Error: cannot write {file} (File too large); make room")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert {entry: entry.read_bytes() for entry in tmp_path.glob("*/*.*")} == before


def test_parquet_without_its_extra_names_the_install_command(error_of, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "pyarrow" or None)
    surprise_model().save("surprise")
    (tmp_path / "a.parquet").touch()
    assert error_of("score surprise a.parquet").endswith("needs pyarrow: pip install 'serendex[parquet]'")
