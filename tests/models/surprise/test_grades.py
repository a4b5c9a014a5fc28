"""Learning from an owner's grades, and the verdict that training ends with."""

import numpy as np
import pytest

import serendex
from serendex_models.errors import InputError
from serendex_models.surprise.evaluate.metrics import auc
from serendex_models.surprise.grades import MAX_GRADES
from serendex_models.surprise.highest import highest
from tests.support.corpus import CATEGORIES, graded_model, products, surprise_model, train_offline


def test_a_graded_text_is_never_lifted_against_its_grade(tmp_path):
    graded_model().save(tmp_path / "model")
    model = serendex.SurpriseModel.load(tmp_path / "model")
    texts = ["cappuccino potato chips", "Chips, POTATO 8 oz cappuccinos", "salted crunchy potato chips"]
    assert min(surprise_model().score(texts[:2])) > 0.97 > surprise_model().score(texts)[2]
    assert model.score(texts) == [0, 0, 0.99]
    assert "rank" not in model.annotate(texts)[0]


def test_of_texts_with_the_same_words_the_lowest_grade_counts():
    model = train_offline(
        products(500)[0], grades={"Latte drill": 2, "drill latte 18V": 0, "drills latte": 1}
    )
    assert model.score(["latte drill"]) == [0]


def test_grades_carry_over_to_other_texts():
    """This owner is surprised by anything to do with music, and by no other clash."""
    music = set(CATEGORIES["music"].split())

    def is_liked(title):
        return not music.isdisjoint(title.lower().split())

    titles, groups = products(3000)
    grades = {title: 2 * is_liked(title) for title in highest(surprise_model(), titles, 200)}
    new = products(2000, seed=7)[0]
    liked = np.array([is_liked(title) for title in new])
    before, after = (
        np.array(model.score(new))
        for model in (surprise_model(), train_offline(titles, groups=groups, grades=grades))
    )
    assert auc(after[~liked], after[liked]) > max(0.8, auc(before[~liked], before[liked]) + 0.15)


def test_grades_of_0_alone_lower_texts_like_them():
    titles, groups = products(3000)
    grades = {f"lipstick {title}": 0 for title in titles[:60]}
    others = [f"lipstick {title}" for title in titles[60:200]]
    model = train_offline(titles, groups=groups, grades=grades)
    above, above_before = (1 - np.median(one.score(others)) for one in (model, surprise_model()))
    assert above > 1.2 * above_before
    assert model.score(["cappuccino potato chips"])[0] > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grades": {"latte drill": 3}}, "grade 3 of 'latte drill' is not understood"),
        ({"grades": {"latte drill": "yes"}}, "not understood"),
        ({"grades": {"latte drill": None}}, "holds no grade"),
        ({"grades": [0, 1] * 100}, "give a dict"),
        ({"grades": {"qwzx zzz": 1}}, "grades of this catalogue"),
        ({"grades": dict.fromkeys(map(str, range(MAX_GRADES + 1)), 0)}, "over 10,000"),
        ({"grades": {"latte drill": 1}, "method": "paper"}, "only the default"),
        ({"grades": {"latte drill": 1}, "labels": [1, 0] * 100}, "only the default"),
    ],
)
def test_bad_grades_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train_offline(products(200)[0], **options)


def test_the_highest_texts_hold_each_set_of_words_once():
    texts = [
        "salted chips",
        "latte drill 1",
        "Drill latte 2",
        "chips",
        "guitar kibble",
        "lipstick saw hammer",
    ]
    found = highest(surprise_model(), iter(texts), 10, without=["KIBBLE GUITARS"])
    assert sorted(found) == ["latte drill 1", "lipstick saw hammer", "salted chips"]
    assert surprise_model().score(found) == sorted(surprise_model().score(found), reverse=True)


@pytest.mark.parametrize(("count", "conclusion"), [(1000, "may not suit"), (6000, "suits")])
def test_training_warns_of_a_catalogue_that_does_not_suit_it(caplog, monkeypatch, count, conclusion):
    monkeypatch.setattr("serendex_models.progress.log.propagate", True)
    titles, groups = products(count)
    assert conclusion in train_offline(titles, groups=groups).summary["verdict"][0]
    assert ("may not suit" in caplog.text) == (conclusion == "may not suit")
