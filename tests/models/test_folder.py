import json
from pathlib import Path

import pytest

from serendex_models import extras, folder
from serendex_models.errors import InputError, MissingExtraError, ModelError


def save(path, content=b"one", summary=None):
    return folder.write(path, "terms", settings={"depth": 2}, summary=summary or {}, files={"a.bin": content})


def edit_manifest(path, **changes):
    file = path / folder.MANIFEST
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_the_id_follows_the_content_alone(tmp_path):
    first = save(tmp_path / "a")
    assert folder.read(tmp_path / "a", "terms") == first
    assert first.id == save(tmp_path / "b", summary={"seconds": 3}).id
    assert first.id == folder.content_id("terms", {"depth": 2}, {"a.bin": b"one"})
    assert first.id != save(tmp_path / "c", b"two").id


def test_saving_replaces_a_model_and_leaves_nothing_behind(tmp_path):
    save(tmp_path / "m")
    assert save(tmp_path / "m", b"two") == folder.read(tmp_path / "m", "terms")
    assert [entry.name for entry in tmp_path.iterdir()] == ["m"]


def test_a_failed_save_keeps_the_old_model(tmp_path, monkeypatch):
    old = save(tmp_path / "m")
    rename = Path.rename

    def failing(source, target):
        if source.suffix == ".new":
            raise OSError("disk gone")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(OSError, match="disk gone"):
        save(tmp_path / "m", b"two")
    assert folder.read(tmp_path / "m", "terms") == old
    assert [entry.name for entry in tmp_path.iterdir()] == ["m"]


def test_saving_never_deletes_the_users_files(tmp_path):
    save(tmp_path / "m")
    (tmp_path / "m" / "notes.txt").write_text("mine")
    for target in (tmp_path, tmp_path / "m", tmp_path / "m" / "notes.txt"):
        with pytest.raises(InputError, match="choose"):
            save(target)
    assert (tmp_path / "m" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "a.bin").write_bytes(b"on"), "a.bin fails its checksum"),
        (lambda path: (path / "a.bin").unlink(), "a.bin is missing"),
        (lambda path: (path / folder.MANIFEST).unlink(), "not a model folder"),
        (lambda path: (path / folder.MANIFEST).write_text("[1"), "cannot be read"),
        (lambda path: edit_manifest(path, settings={"depth": 3}), "was changed"),
        (lambda path: edit_manifest(path, format=99, novelty=1), "format 99.*upgrade Serendex"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(tmp_path, damage, message):
    save(tmp_path / "m")
    damage(tmp_path / "m")
    with pytest.raises(ModelError, match=message):
        folder.read(tmp_path / "m", "terms")


def test_the_wrong_kind_names_the_right_command(tmp_path):
    save(tmp_path / "m")
    with pytest.raises(ModelError, match="serendex train surprise"):
        folder.read(tmp_path / "m", "surprise")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == "torch" else True)
    with pytest.raises(MissingExtraError, match=r"training needs torch: pip install 'serendex\[train\]'"):
        extras.require("train", "training")
