import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serendex_models.surprise.vocabulary import Vocabulary
from serendex_models.text import END, MAX_CHARACTERS, locate, normalise, split

ANY_TEXT = st.lists(
    st.characters()
    | st.sampled_from(["<b>", "</p>", "<style>", "&amp;", "&#233;", "<", "&", " ", "é", "寿", "ß"]),
    max_size=30,
).map("".join)
seeded = settings(derandomize=True, max_examples=300, deadline=None)


def words(text):
    return normalise(text).split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Potato-CHIPS, (salted)_2", "potato chips salted 2"),
        ("Crème BRÛLÉE Smørrebrød Łódź", "creme brulee smorrebrod lodz"),
        ("ＣＨＩＰＳ ｶﾞﾑ", "chips ガム"),
        ("Straße STRASSE ΟΔΟΣ οδός İstanbul ISTANBUL", "strasse strasse οδοσ οδοσ istanbul istanbul"),
        ("<p class='x'>cap<b>pucc</b>ino<br>chips</p>", "cappuccino chips"),
        ("tea<style>p { color: red }</style><!-- no -->cake", "tea cake"),
        ("price <5 and >3, a <style> of its own", "price 5 and 3 a of its own"),
        ("caf&eacute;&nbsp;caf&#233; caf&#xE9; M&amp;M &#9999999; &#xD800;", "cafe cafe cafe m m"),
        ("Oreo™ cook\u00adies", "oreo cookies"),
        ("lone\ud800surrogate", "lone surrogate"),
        ("हिन्दी किताब 한국어", "हिन्दी किताब 한국어"),
        ("كَتَبَ", "كتب"),
        ("iPhoneケース", "iphone ケース"),
    ],
)
def test_normalise(text, expected):
    assert words(text) == expected.split()


def test_pieces_end_between_words():
    assert normalise("한국어 사전 " * 500).split() == ["한국어", "사전"] * 500


def test_a_long_text_is_cut_at_the_limit():
    assert words("é" * (MAX_CHARACTERS - 4) + " chips")[-1] == "chi"


@seeded
@given(ANY_TEXT)
def test_canonical_forms_give_the_same_words(text):
    text = text.replace("<", "").replace(">", "").replace("≮", "").replace("≯", "").replace("\u037e", "")
    assert words(unicodedata.normalize("NFC", text)) == words(text)


@seeded
@given(st.lists(ANY_TEXT, max_size=5))
def test_a_batch_splits_as_its_texts_do_alone(texts):
    assert split(texts) == [piece for text in texts for piece in (*map(str.encode, words(text)), END)]


@seeded
@given(ANY_TEXT)
def test_spans_lie_inside_the_text(text):
    spans = locate(text, words(text))
    assert len(spans) == len(words(text))
    assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_words_are_found_where_they_were_written():
    text = "<a href='tea'>ＴＥＡ</a> & caf&eacute;, Straße ｶﾞﾑ"
    assert [text[a:b] for a, b in locate(text, words(text))] == ["ＴＥＡ", "caf&eacute;", "Straße", "ｶﾞﾑ"]


def test_unspaced_text_is_matched_longest_first():
    vocabulary = Vocabulary(["東京", "東京都庁", "京都", "都", "寿司", "tea"])
    corpus, totals = vocabulary.encode(["東京都の寿司tea", "", "東京都庁 unknown"])
    assert [vocabulary.words[word] for word in corpus.ids] == ["東京", "都", "寿司", "tea", "東京都庁"]
    assert corpus.lengths.tolist() == [4, 0, 1]
    assert totals.tolist() == [5, 0, 2]
