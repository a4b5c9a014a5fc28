"""Model folders: a JSON manifest beside arrays and ONNX files, written atomically and checked on load."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from serendex_models.errors import InputError, ModelError, saving

FORMAT = 3
MANIFEST = "manifest.json"

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Manifest:
    """What a folder holds. `id` follows from the kind, the settings and the files, not from the summary."""

    kind: str
    format: int
    id: str
    settings: dict[str, Any]
    summary: dict[str, Any]
    files: dict[str, str]


def content_id(kind: str, settings: Mapping[str, Any], files: Mapping[str, bytes]) -> str:
    """The id that `write` gives this content, for a model that is not saved yet."""
    return _id(kind, settings, _digests(files))


def check_target(path: Location) -> None:
    """Refuse a place that holds anything but a model, so that a long training can fail before it starts."""
    target = Path(path)
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{target} is a file; a model is saved as a folder, so choose another name")
    present = {entry.name for entry in target.iterdir()}
    try:
        ours = {MANIFEST, *read_manifest(target).files}
    except ModelError:
        ours = set()
    if foreign := sorted(present - ours):
        raise InputError(
            f"{target} holds {foreign[0]}, which saving a model there would delete; "
            "move it, or choose a new or empty folder"
        )


def write(
    path: Location,
    kind: str,
    *,
    settings: Mapping[str, Any],
    summary: Mapping[str, Any],
    files: Mapping[str, bytes],
    format_version: int = FORMAT,
) -> Manifest:
    """Save a model. A reader sees the complete old model, the complete new one or, briefly, no folder.

    `format_version` is for saving the unchanged files of a model that was loaded from an earlier format.
    """
    check_target(path)
    digests = _digests(files)
    model_id = _id(kind, settings, digests)
    manifest = Manifest(kind, format_version, model_id, dict(settings), dict(summary), digests)
    text = json.dumps(asdict(manifest), indent=2, ensure_ascii=False) + "\n"
    with saving(path), _replacing(Path(path).resolve()) as staging:
        for name, content in {**files, MANIFEST: text.encode()}.items():
            with (staging / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
    return manifest


def read_manifest(path: Location) -> Manifest:
    """The manifest alone, without reading the model's files."""
    try:
        fields = json.loads((Path(path) / MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise ModelError(
                f"{path} is in model format {fields['format']}, and this Serendex reads up to {FORMAT}; "
                "upgrade Serendex"
            )
        manifest = Manifest(**fields)
    except (FileNotFoundError, NotADirectoryError):
        raise ModelError(
            f"{path} is not a model folder (it has no {MANIFEST}); make one with `serendex train`"
        ) from None
    except (ValueError, KeyError, TypeError):
        raise _damaged(path, f"{MANIFEST} cannot be read") from None
    if manifest.id != _id(manifest.kind, manifest.settings, manifest.files):
        raise _damaged(path, f"{MANIFEST} was changed")
    return manifest


def read(path: Location, kind: str) -> Manifest:
    """The manifest of a model of this kind, once every file has passed its checksum."""
    manifest = read_manifest(path)
    if manifest.kind != kind:
        raise ModelError(
            f"{path} holds a {manifest.kind} model, and this needs a {kind} model; "
            f"make one with `serendex train {kind}`"
        )
    for name, digest in manifest.files.items():
        try:
            with (Path(path) / name).open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            raise _damaged(path, f"{name} is missing") from None
        if found != digest:
            raise _damaged(path, f"{name} fails its checksum")
    return manifest


def _damaged(path: Location, cause: str) -> ModelError:
    return ModelError(f"the model in {path} is damaged ({cause}); restore it from a copy or train it again")


def _digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _id(kind: str, settings: Mapping[str, Any], digests: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps([kind, settings, digests], sort_keys=True).encode()).hexdigest()[:12]


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    staging = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.new")
    previous = staging.with_suffix(".old")
    staging.mkdir(parents=True)
    try:
        yield staging
        if target.exists():
            target.rename(previous)
        staging.rename(target)
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(staging, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)
