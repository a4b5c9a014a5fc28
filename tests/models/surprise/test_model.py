import json
import random
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from serendex_models.errors import InputError, ModelError
from serendex_models.surprise.explanation import CLASH_SCORE
from serendex_models.surprise.model import SurpriseModel
from serendex_models.text import MAX_CHARACTERS
from tests.support.corpus import CATEGORIES, FORMAT_1, products, surprise_model, train_offline

SURPRISING, ORDINARY = "cappuccino potato chips", "salted crunchy potato chips"
WORDS = " ".join(CATEGORIES.values()).split()


@pytest.fixture(params=["default", "paper"])
def model(request):
    return surprise_model(request.param)


def test_a_clash_outscores_ordinary_titles(model):
    assert model.score([SURPRISING])[0] > 0.97
    assert model.score([SURPRISING])[0] > model.score([ORDINARY])[0]


def test_the_score_is_the_share_of_training_texts_below(model):
    scores = np.array(model.score(products(3000)[0]))
    assert [np.mean(scores < level) for level in (0.5, 0.75, 0.9)] == pytest.approx(
        [0.5, 0.75, 0.9], abs=0.02
    )


def test_the_default_does_not_follow_length():
    titles = products(2000, seed=1)[0]
    assert abs(spearmanr(surprise_model().score(titles), [len(title.split()) for title in titles])[0]) < 0.1


@pytest.mark.parametrize(
    "text", ["", None, float("nan"), " !? ", "chips", "chips Chips", "qwzx 123", "<p></p>"]
)
def test_nothing_to_judge_scores_zero(model, text):
    (found,) = model.annotate([text], dense=True)
    assert model.score([text]) == [0] == [found["score"]]
    assert not {"rank", "topics", "vector"} & set(found)


@pytest.mark.parametrize(
    "text",
    [
        "CAPPUCCINO Potato Chips",
        "cáppuccinö potato chips",
        "ｃａｐｐｕｃｃｉｎｏ　potato chips",
        "<h1>cappuccino</h1><p title='drill'>potato&nbsp;<b>chips</b></p>",
        "cappuccino XR-9000 potato chips 128GB qwzxv",
    ],
)
def test_spelling_markup_and_codes_change_nothing(model, text):
    assert model.score([text]) == model.score([SURPRISING])


def test_repeating_words_changes_nothing():
    plain, *repeated = surprise_model().score([ORDINARY, f"{ORDINARY} " * 50, ORDINARY + " salted" * 200])
    assert repeated == pytest.approx([plain, plain], abs=1e-4)


@pytest.mark.parametrize("categories", [10, 12])
def test_stuffed_keywords_do_not_reach_the_top(categories):
    rng, model = random.Random(0), surprise_model()
    stuffed = [
        " ".join(
            [title, *(rng.choice(words.split()) for words in rng.sample([*CATEGORIES.values()], categories))]
        )
        for title in products(200, seed=2)[0]
    ]
    assert max(model.score(stuffed)) < 0.5
    assert model.explain(stuffed[0]).stuffed


def test_text_past_the_limit_is_ignored(model):
    assert model.score([ORDINARY.ljust(MAX_CHARACTERS) + "lipstick"]) == model.score([ORDINARY])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=90).map(" ".join), max_size=6)
)
def test_every_text_gets_valid_fields_whatever_its_batch(texts):
    model = surprise_model()
    for text, found in zip(texts, model.annotate(iter(texts), dense=True), strict=True):
        assert 0 <= found["score"] <= 1
        assert found["score"] == pytest.approx(model.score([text])[0], abs=2e-4)
        assert found.get("rank", 0) == found["score"]
        assert all(weight > 0 for weight in found.get("topics", {}).values())
        assert sum(found.get("vector", [1])) == pytest.approx(1, abs=1e-3)
        why = model.explain(text)
        assert all(side.words and side.topics for side in why.sides)
        json.dumps(asdict(why), allow_nan=False)


def test_many_texts_keep_their_order():
    titles = products(20_000, seed=3)[0]
    assert surprise_model().score(titles)[::997] == pytest.approx(
        surprise_model().score(titles[::997]), abs=2e-4
    )


def test_coverage_counts_unknown_words():
    assert surprise_model().annotate(["potato chips chips qwzx"])[0]["coverage"] == 0.75


@pytest.mark.parametrize("texts", ["one text", [3], [{"title": "chips"}]])
def test_what_is_no_list_of_texts_is_refused(texts):
    with pytest.raises(InputError, match="texts must"):
        surprise_model().score(texts)


def test_a_saved_model_scores_as_before(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, titles = SurpriseModel.load(tmp_path / "model"), products(100, seed=4)[0]
    assert loaded.annotate(titles, dense=True) == model.annotate(titles, dense=True)
    assert (loaded.method, loaded.fields, loaded.coverage) == (model.method, model.fields, model.coverage)


def test_a_damaged_model_is_refused(tmp_path):
    surprise_model().save(tmp_path / "model")
    (tmp_path / "model" / "words.txt").write_text("chips")
    with pytest.raises(ModelError, match="damaged"):
        SurpriseModel.load(tmp_path / "model")


def test_explain_names_the_intruder_and_its_topic(model):
    text = "New <i>Café</i> potato chips zzz"
    why = model.explain(text)
    assert [side.words for side in why.sides] == [["cafe"], ["potato", "chips"]]
    assert set(why.sides[0].topics[0].words) & set(CATEGORIES["coffee"].split())
    assert [text[word.start : word.end] for word in why.words] == ["New", "Café", "potato", "chips"]
    assert [word.side for word in why.words] == [None, 0, 1, 1]
    assert sum(word.weight for word in why.words) == pytest.approx(1, abs=1e-3)
    assert why.unknown == ["zzz"]


def test_explain_keeps_each_subject_on_one_side(model):
    sides = model.explain("guitar banjo pretzels popcorn").sides
    assert sorted(side.words for side in sides) == [["guitar", "banjo"], ["pretzels", "popcorn"]]


@pytest.mark.parametrize("text", [ORDINARY, "espresso latte mocha", "new premium drill"])
def test_explain_marks_no_clash_in_an_ordinary_text(model, text):
    why = model.explain(text)
    assert (why.sides, why.stuffed) == ([], False)
    assert {word.side for word in why.words} == {None}


def test_marks_never_contradict_the_score():
    rng, model = random.Random(0), surprise_model()
    found = [model.explain(" ".join(rng.sample(WORDS, rng.randint(2, 9)))) for _ in range(300)]
    assert all(bool(why.sides) == (why.score >= CLASH_SCORE) for why in found)
    assert max(why.score for why in found if why.stuffed) < 0.5


def test_new_and_old_texts_of_one_kind_score_alike():
    """So many words that the model memorises much of its corpus."""
    rng = random.Random(0)
    kinds = [["".join(rng.choices("abcdefghijklmnopqr", k=7)) for _ in range(150)] for _ in range(20)]
    old, new = (
        [" ".join(rng.sample(rng.choice(kinds), 4) + rng.sample(rng.choice(kinds), 1)) for _ in range(5000)]
        for _ in range(2)
    )
    model = train_offline(old)
    assert [np.mean(np.array(model.score(texts)) > 0.9) for texts in (old, new)] == pytest.approx(
        [0.1, 0.1], abs=0.035
    )
    unadjusted = replace(
        model.tables, calibration=replace(model.tables.calibration, new_shift=0, new_scale=1)
    )
    assert np.mean(np.array(SurpriseModel(unadjusted, fields=[], summary={}).score(new)) > 0.9) > 0.2


def test_a_model_of_format_1_keeps_its_id_through_saving(tmp_path):
    SurpriseModel.load(FORMAT_1).save(tmp_path / "copy")
    assert SurpriseModel.load(tmp_path / "copy").id == "3efd882a3ced"
