"""Plurals, fixed phrases, ignored words and the encoder."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from serendex_models.errors import InputError
from serendex_models.surprise.integer_map import IntegerMap
from serendex_models.surprise.train.training import train_surprise
from serendex_models.surprise.vocabulary import Vocabulary
from tests.support.corpus import phrased_model, products, surprise_model, train_offline


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cappuccino potato chips", "cappuccinos potatoes chip"),
        ("battery puppy wrench", "batteries puppies wrenches"),
        ("sock lipstick", "socks lipsticks"),
    ],
)
def test_singular_and_plural_score_alike(one, other):
    first, second = surprise_model().annotate([one, other], dense=True)
    assert first == second
    assert first["coverage"] == 1


def test_a_word_that_occurs_in_both_forms_is_one_word():
    titles, groups = products(1000)
    model = train_offline(
        [t.replace("Drill", "Drills") if n % 2 else t for n, t in enumerate(titles)], groups=groups
    )
    assert len({"drill", "drills"} & set(model.tables.words)) == 1


def test_the_papers_method_keeps_words_as_they_are():
    model = surprise_model("paper")
    assert model.annotate(["potato chip"])[0]["coverage"] == 0.5


def test_a_fixed_phrase_is_one_thing():
    model = phrased_model()
    alone, plain, clash = model.annotate(["Hot Dogs", "hot dog cheddar popcorn", "hot dogs lipstick mascara"])
    assert alone["score"] == 0
    assert alone["topics"]
    assert plain["score"] < 0.97 < clash["score"]
    why = model.explain("Lipstick mascara HOT  DOGS")
    assert {side.name for side in why.sides} == {"hot dogs", "lipstick mascara"}
    assert why.text[why.words[-1].start : why.words[-1].end] == "HOT  DOGS"


@pytest.mark.parametrize("added", ["Banjo", "banjos", "Guitar Drum", "guitars 3 drums", "Zyxco Violin Piano"])
def test_what_is_ignored_changes_no_score(added):
    model, text = phrased_model(), "salted crunchy pretzels"
    assert model.score([f"{added} {text}", f"{text} {added}"]) == model.score([text]) * 2
    assert [word.word for word in model.explain(f"{added} {text}").words] == text.split()


def test_the_words_of_an_ignored_phrase_still_count_alone():
    assert min(phrased_model().score(["guitar salted pretzels", "violin piano salted pretzels"])) > 0.95


@pytest.mark.parametrize(
    ("ignore", "message"), [("banjo", "put it in a list"), ([f"a{n}b" for n in range(5)] + [3], "strings")]
)
def test_a_bad_ignore_list_is_refused(ignore, message):
    with pytest.raises(InputError, match=message):
        train_offline(products(200)[0], ignore=ignore)


def test_an_ignore_list_past_the_limit_is_refused():
    draw = random.Random(0)
    with pytest.raises(InputError, match="over 10,000"):
        train_offline(
            products(200)[0], ignore=["".join(draw.choices("abcdefgh", k=9)) for _ in range(10_500)]
        )


def test_of_overlapping_phrases_the_earlier_entry_wins():
    words = ["aa", "bb", "cc", "dd", "aa bb cc", "cc dd", "bb cc"]
    vocabulary = Vocabulary(words)
    corpus = vocabulary.with_phrases(
        vocabulary.encode(["aa bb cc dd", "bb cc dd", "aa bb", "cc", "dd bb cc"])[0]
    )
    found = [[words[word] for word in ids] for ids in np.split(corpus.ids, corpus.offsets[1:-1])]
    assert found == [["aa bb cc", "dd"], ["bb", "cc dd"], ["aa", "bb"], ["cc"], ["dd", "bb cc"]]


@given(st.dictionaries(st.integers(0, 300), st.integers(1, 2**24 - 1)))
def test_the_integer_map_agrees_with_a_dict(entries):
    keys = np.arange(301) ** 4
    found = IntegerMap(keys[list(entries)], np.array(list(entries.values()), np.int64)).get(keys)
    assert found.tolist() == [entries.get(key, 0) for key in range(301)]


def test_the_encoder_tells_things_from_filler_words():
    """The one test of this package that fetches the default encoder."""
    titles, groups = products(1500)
    # The same use for both, so that only the encoder can tell them apart.
    extra = [
        f"{title} {word}" for title in titles[:400] if "Lipstick" in title for word in ("Walrus", "Improved")
    ]
    model = train_surprise(titles + extra, groups=groups + ["makeup"] * len(extra))
    assert "MiniLM" in model.summary["encoder"]
    gains = dict(zip(model.tables.words, model.tables.clash.gains.tolist(), strict=True))
    assert gains["walrus"] > 1.2 * gains["improved"]


@pytest.mark.parametrize("encoder", [None, "none"])
def test_training_without_an_encoder_fetches_nothing(monkeypatch, encoder):
    monkeypatch.setattr("serendex_models.pretrained.fetch", None)
    assert train_surprise(products(300)[0], encoder=encoder).summary["encoder"] is None


def test_a_folder_that_holds_no_encoder_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        train_surprise(products(300)[0], encoder=str(tmp_path))
