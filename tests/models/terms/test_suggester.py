import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from serendex_models.errors import InputError, ModelError
from serendex_models.terms.reading.language import Language
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.training import train_terms
from tests.support.glossary import DESCRIPTIONS, terms_model

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("terms") / "model"
    terms_model().save(path)
    return path


def terms(text, **options):
    return [one.term for one in terms_model().suggest(text, **options)]


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("computer, previous state, return", "system restore"),
        ("I get lots of junk mail in my inbox", "spam"),
        ("ＪＵＮＫ　ＭＡＩＬ", "spam"),
        ("secert wrod to log in", "password"),
        ("made from chickp", "hummus"),
    ],
)
def test_keywords_sentences_typos_and_half_typed_words_find_the_term(text, term):
    assert terms(text)[0] == term


def test_the_start_of_a_term_completes_it():
    assert set(terms("sp")[:2]) == {"spam", "spreadsheet"}
    assert terms("System  R")[0] == "system restore"
    assert all(terms(term)[0] == term for term in DESCRIPTIONS)


@pytest.mark.parametrize("text", ["", "  \n", "?!", "xqzv kjhwp", "9081726354", "\ud800", "日本語"])
def test_empty_input_and_gibberish_get_nothing_even_when_asked_to_guess(text):
    assert terms(text) == terms(text, min_confidence=0) == []


def test_function_words_alone_get_nothing_unless_the_glossary_has_such_descriptions():
    assert terms("the of and") == terms("that you to") == []
    rows = {
        "who are you": "bot",
        "what are you": "bot",
        "the time of day": "clock",
        "hours and minutes": "clock",
    }
    model = train_terms(rows, terms=rows.values(), encoder=None)
    assert (model.suggest("who are you")[0].term, model.suggest("the of and")) == ("bot", [])


def test_a_list_does_not_vanish_in_the_middle_of_a_word():
    text = "secret word to log in to my account"
    assert {terms(text[:cut])[0] for cut in range(len("secret word"), len(text))} == {"password"}


def test_the_default_is_silent_off_the_subject_and_a_minimum_of_zero_guesses():
    assert terms("what is the weather in paris today") == []
    assert len(terms("what is the weather in paris today", min_confidence=0, top=7)) == 7


def test_min_confidence_keeps_exactly_the_suggestions_that_reach_it():
    every = terms_model().suggest("copy on paper of files", min_confidence=0, top=99)
    assert len(every) == len(DESCRIPTIONS)
    assert terms_model().suggest("copy on paper of files", min_confidence=every[2].confidence) == every[:3]


def test_a_suggestion_shows_the_description_it_matched():
    assert (
        terms_model().suggest("tahini and lemon")[0].description == "a dip of chickpeas with tahini and lemon"
    )


@given(
    st.text(max_size=60) | st.lists(st.sampled_from(["paper", "junk", "s", " ", "<b>", "\0"])).map("".join)
)
def test_confidences_fall_and_sum_to_at_most_one(text):
    confidences = [one.confidence for one in terms_model().suggest(text, top=99, min_confidence=0)]
    assert confidences == sorted(confidences, reverse=True)
    assert sum(confidences) <= 1.0001


def test_only_the_start_of_a_huge_text_is_read():
    assert terms("junk mail " * 200 + "chickpeas " * 1_000_000)[0] == "spam"


@pytest.mark.parametrize("options", [{"top": 0}, {"min_confidence": 2}, {"min_confidence": float("nan")}])
def test_impossible_limits_are_refused(options):
    with pytest.raises(InputError):
        terms("junk", **options)


def test_blocked_terms_are_neither_suggested_nor_completed_and_the_folder_is_untouched(saved):
    model = Suggester.load(saved, blocked=["SPAM", "Printers", "system-restore"])
    for text in ("junk email", "spa", "paper and ink", "previous state"):
        found = {one.term for one in model.suggest(text, top=99, min_confidence=0)}
        assert not found & {"spam", "printer", "system restore"}
    model.block([])
    assert model.suggest("junk email") == Suggester.load(saved).suggest("junk email") != []


def test_a_saved_model_answers_alike_from_many_threads(saved):
    model = Suggester.load(saved)
    texts = [text[:cut] for some in DESCRIPTIONS.values() for text in some for cut in (9, 99)]
    expected = [terms_model().suggest(text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.suggest, texts)) == list(model.suggest_all(texts)) == expected
    assert model.id == terms_model().id


def test_suggesting_imports_no_training_library(saved):
    script = (
        "import json, sys; from serendex_models.terms.suggester import Suggester;"
        "print(json.dumps([Suggester.load(sys.argv[1]).suggest('junk email')[0].term, list(sys.modules)]))"
    )
    term, modules = json.loads(subprocess.check_output([sys.executable, "-c", script, saved]))
    assert term == "spam"
    assert not {"torch", "sklearn", "transformers", "gensim", "onnx", "scipy"} & set(modules)


@pytest.mark.parametrize("folder", [None, STORED / "format-1" / "terms"])
def test_a_loaded_model_can_be_saved_even_after_its_folder_is_gone(saved, tmp_path, folder):
    model = Suggester.load(shutil.copytree(folder or saved, tmp_path / "first"))
    shutil.rmtree(tmp_path / "first")
    model.save(tmp_path / "second")
    again = Suggester.load(tmp_path / "second")
    assert (again.id, again.suggest("spare copies of files")) == (
        model.id,
        model.suggest("spare copies of files"),
    )


def test_a_model_of_format_1_corrects_typos_too():
    found = Suggester.load(STORED / "format-1" / "terms").suggest("bakcup")[0]
    assert (found.term, found.kind) == ("backup", "correction")


def test_a_glossary_is_completed_from_inner_words_and_through_typos():
    assert [
        (one.term, one.kind) for text in ("resto", "sytsem r") for one in terms_model().suggest(text)
    ] == [
        ("system restore", "completion"),
        ("system restore", "correction"),
    ]


def test_blocking_the_answer_lets_no_unrelated_term_through(saved):
    assert Suggester.load(saved, blocked=["hummus"]).suggest("a dip of chickpeas") == []
    with pytest.raises(InputError, match="one string"):
        Suggester.load(saved, blocked="spam")


def test_a_damaged_folder_is_refused(tmp_path):
    terms_model().save(tmp_path / "model")
    (tmp_path / "model" / "network.onnx").write_bytes(b"x")
    with pytest.raises(ModelError, match="damaged"):
        Suggester.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("typed", "corrected"),
    [
        ("Prnter, papre!", "printer, paper!"),
        ("the print", "the print"),
        ("the pap", "the paper"),
        ("prin paper", "print paper"),
        ("the pri ", "the pri "),
        ("Printers zzzzzz", "Printers zzzzzz"),
    ],
)
def test_only_unknown_words_are_corrected_and_only_an_unfinished_one_is_completed(typed, corrected):
    assert Language(["the", "printer", "paper", "print"]).correct(typed)[0] == corrected
