"""Models that a released Serendex saved must open in every later one, and answer as they did.

Each folder of tests/stored was written by the release of its format. Add folders; never remake one.
"""

import json
from pathlib import Path

import pytest

import serendex


def each_format(kind):
    folders = sorted(model.parent for model in (Path(__file__).parent / "stored").glob(f"*/{kind}"))
    return pytest.mark.parametrize("stored", folders, ids=lambda folder: folder.name)


def expected(stored, kind):
    """From format 3 on, each kind of model has a file of its own."""
    if (own := stored / f"{kind}.json").exists():
        return json.loads(own.read_text(encoding="utf-8"))
    return json.loads((stored / "expected.json").read_text(encoding="utf-8"))[kind]


@each_format("surprise")
def test_a_stored_surprise_model_scores_as_it_did(stored):
    scores = expected(stored, "surprise")
    model = serendex.SurpriseModel.load(stored / "surprise")
    assert list(model.score(list(scores))) == pytest.approx(list(scores.values()), abs=1e-3)


@each_format("terms")
def test_a_stored_terms_model_suggests_as_it_did(stored):
    suggester = serendex.Suggester.load(stored / "terms")
    for text, (term, confidence) in expected(stored, "terms").items():
        best = suggester.suggest(text, min_confidence=0)[0]
        assert best.term == term
        # A completion's confidence comes from the release's own weights, and a prediction's from the model.
        if best.kind == "prediction":
            assert suggester.predict(text, min_confidence=0)[0].confidence == pytest.approx(
                confidence, abs=0.02
            )
