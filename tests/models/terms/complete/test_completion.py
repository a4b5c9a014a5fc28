from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from serendex_models.terms.predictor import Predictor
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.training import train_terms
from tests.support.hardware import TITLES as HARDWARE
from tests.support.hardware import hardware_model

BRANDS = [
    f"{first}{second}" for first in ("al", "bo", "cy", "du", "ev") for second in ("mar", "tek", "nis", "zon")
]
THINGS = [
    "Gluten Free Bread", "Chicken Nuggets", "Jalapeño Chips", "Ice Cream", "Wi-Fi Router", "Headphones",
    "Joe's Peanut Butter", "Wooden Toys", "Toy Car", "C Compiler", "C# Compiler", "C++ Compiler",
    ".NET Library", "Car Wax", "Carpet", "Broccoli Florets", "Broccoli Soup", "Broccoli Salad",
]  # fmt: skip
TITLES = [f"{brand}, {thing}" for brand in BRANDS for thing in THINGS]
TITLES += [
    "Gluten Free Walnut Brownie",
    *(f"{brand} brocoli" for brand in BRANDS[:3]),
    "Kowalski Chicken Soup",
]
TITLES += [f"{brand} Walnut Brownie" for brand in BRANDS[:4]]


@cache
def shop():
    return train_terms(TITLES, encoder=None)


def terms(text, model=None, **options):
    return [one.term for one in (model or shop()).suggest(text, **options)]


@pytest.mark.parametrize(
    ("typed", "first", "kind"),
    [
        ("gluten free br", "gluten free bread", "completion"),
        ("gluten free bro", "gluten free brownie", "completion"),
        ("GLUTEN-FR", "gluten-free", "completion"),
        ("nuggets alm", "nuggets almar", "completion"),
        ("jalapeno ch", "jalapeño chips", "completion"),
        ("JALAPEN\u0303O CH", "jalapeño chips", "completion"),
        ("joe’s pe", "joe's peanut", "completion"),
        ("kowalski so", "kowalski soup", "completion"),
        ("c# co", "c# compiler", "completion"),
        ("c++ co", "c++ compiler", "completion"),
        ("c co", "c compiler", "completion"),
        (".net l", ".net library", "completion"),
        ("brocoli", "broccoli", "correction"),
        ("brocli", "broccoli", "correction"),
        ("chiken nugets", "chicken nuggets", "correction"),
        ("chiken nu", "chicken nuggets", "correction"),
        ("hedpho", "headphones", "correction"),
        ("wifi", "wi fi", "correction"),
        ("wi-fi ro", "wi-fi router", "completion"),
        ("icecream", "ice cream", "correction"),
        ("icecr", "ice cream", "correction"),
        ("chickenbnuggets", "chicken nuggets", "correction"),
        ("chicke nnuggets", "chicken nuggets", "correction"),
        ("nugget chickens alm", "nugget chickens almar", "completion"),
        ("carpet almar crapet", "carpet almar carpet", "correction"),
        ("car waxes", "car wax", "correction"),
        ("carpts", "carpet", "correction"),
        ("head phones", "headphones", "correction"),
    ],
)
def test_typing_is_completed_and_corrected_without_the_network(typed, first, kind, monkeypatch):
    model = shop()
    monkeypatch.delattr(Predictor, "score")
    found = model.suggest(typed)
    assert (found[0].term, found[0].kind) == (first, kind)
    assert model.complete(typed) == found


def test_a_trailing_space_ends_a_word():
    assert "carpet" in terms("car")
    assert "carpet" not in terms("car ")
    assert "car wax" in terms("car ")


@pytest.mark.parametrize("text", ["the", "the ", "kowal", "xqzv"])
def test_function_words_rare_words_and_gibberish_get_nothing(text):
    assert terms(text) == []


@given(st.sampled_from(TITLES), st.integers(1, 30))
def test_every_completion_keeps_what_was_typed_and_the_first_finds_a_document(title, length):
    typed = title.lower().replace(",", "").replace("-", " ")[:length]
    documents = [set(title.lower().replace(",", "").replace("-", " ").split()) for title in TITLES]
    found = shop().suggest(typed, top=20)
    assert sum(one.confidence for one in found) <= 1.0001
    completions = [one.term.replace("-", " ") for one in found if one.kind == "completion"]
    assert all(words.startswith(typed.strip()) or len(typed.split()[-1]) > 3 for words in completions)
    assert all(any(set(words.split()) <= document for document in documents) for words in completions[:1])


@given(
    st.text(max_size=12) | st.lists(st.sampled_from([*"c+#.&'- \0가ㄱ拡\u0301", "ice", "cream"])).map("".join)
)
def test_any_text_is_answered(text):
    confidences = [one.confidence for one in shop().suggest(text, min_confidence=0)]
    assert confidences == sorted(confidences, reverse=True)
    assert all(0 < confidence <= 1.0001 for confidence in confidences)
    assert (corrected := shop().correct(text)) is None or corrected.term != text


def test_a_finished_query_is_corrected_only_if_it_is_misspelt():
    corrected = [
        shop().correct(text)
        for text in ("Chiken nugets", "brocoli", "Chicken Nuggets", "car", "xqzv", "kowalski")
    ]
    assert [one and one.term for one in corrected] == ["chicken nuggets", "broccoli", None, None, None, None]


def test_blocking_a_word_blocks_its_plural_and_the_phrases_that_hold_it(tmp_path):
    shop().save(tmp_path)
    model = Suggester.load(tmp_path, blocked=["Toy", "icecream", "nugget", "C#"])
    for typed in ("to", "wooden t", "wooden ", "toy c", "ice c", "icecream", "chicken n", "almar ", "c"):
        offered = " ".join(terms(typed, model, top=50, min_confidence=0))
        assert not [word for word in ("toy", "ice cream", "nugget", "c#") if word in offered]
    assert model.correct("nugets") is None
    assert "c++ compiler" in terms("c+", model)


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("1/2 in cop", "1/2 in copper"),
        ("5gal pa", "5gal paint"),
        ("18v dr", "18v drill"),
        ("drill 18v", "drill 18v"),
        ("2x4", "2x4"),
        ("cr2016", "cr2016"),
        ("acme cr2032 co", "acme cr2032 coin"),
        ("acme 12,000 btu air co", "acme 12,000 btu air conditioner"),
    ],
)
def test_sizes_and_codes_stay_as_they_were_typed(typed, first):
    found = terms(typed, hardware_model())
    assert found[0] == first


@pytest.mark.parametrize("typed", ["airpods", "cr2025"])
def test_what_is_not_sold_is_not_turned_into_something_else(typed):
    assert terms(typed, hardware_model()) == []


@pytest.mark.parametrize(
    ("blocked", "typed"), [("knife", "zenith kni"), ("knives", "chef kn"), ("batteries", "coin ba")]
)
def test_blocking_holds_for_irregular_plurals(tmp_path, blocked, typed):
    train_terms([*HARDWARE, *(f"Zenith Knives {brand}" for brand in BRANDS)], encoder=None).save(tmp_path)
    word = typed.split()[-1]
    assert any(term.split()[1].startswith(word) for term in terms(typed, Suggester.load(tmp_path)))
    assert not any(f" {word}" in term for term in terms(typed, Suggester.load(tmp_path, blocked=[blocked])))


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("kueh", "kühlschrank"),
        ("tuer", "tür"),
        ("schrauben", "holzschrauben"),
        ("oliv", "d'olive"),
        ("زيتون", "الزيتون"),
        ("the wh", "the who"),
        ("take tha", "take that"),
    ],
)
def test_other_languages_and_names_of_common_words_are_completed(typed, wanted):
    things = (
        "Kühlschrank",
        "Tür",
        "Holzschrauben",
        "Huile d'olive",
        "زيت الزيتون",
        "The Who Live",
        "Take That",
    )
    assert terms(typed, catalogue(*things, places=tuple(f"{name} " for name in BRANDS[:6])))[0] == wanted


def test_an_offensive_word_is_offered_only_once_it_is_typed_in_full():
    model = catalogue("Bitch Please Mug", "Bitter Lemon", places=tuple(f"{name} " for name in BRANDS[:6]))
    assert not [
        term
        for typed in ("bit", "bitc", "almar ", "bitchh")
        for term in terms(typed, model)
        if "bitch" in term
    ]
    assert terms("bitch", model)[0] == "bitch"


@cache
def catalogue(*things, places):
    return train_terms([place + thing for place in places for thing in things], encoder=None)


def test_korean_is_completed_at_every_keystroke():
    model = catalogue("닭가슴살", "과자", "노트북 가방", places=tuple(f"{name} " for name in BRANDS[:6]))
    for term, keystrokes in {
        "닭가슴살": "ㄷ 다 달 닭 닭ㄱ 닭가 닭갓 닭가스 닭가슴 닭가슴ㅅ",
        "과자": "ㄱ 고 과 괒",
        "노트북 가방": "노 놑 노트 노틉 노트부 노트북_ㄱ 노트북_갑 노트북_가바",
    }.items():
        assert all(term in terms(typed.replace("_", " "), model) for typed in keystrokes.split())


def test_chinese_is_mined_and_completed():
    model = catalogue(
        "无线蓝牙耳机", "的不锈钢保温杯", places=("小米", "华为", "苹果", "索尼", "联想", "三星")
    )
    assert {"耳机", "保温杯"} <= set(model.terms)
    assert "的" not in model.terms
    assert terms("保", model)[0] == "保温杯"
    assert terms("华为耳", model)[0] == "华为耳机"


def test_japanese_terms_are_nouns_and_are_completed_from_hiragana():
    places = tuple(f"{place}で" for place in ("会社", "学校", "自宅", "病院", "店舗", "工場"))
    model = catalogue("拡張カードが映像を出力する", "プリンターが紙に印刷する", places=places)
    assert set(model.terms) == {"拡張カード", "映像", "出力", "プリンター", "紙", "印刷"}
    assert terms("ぷり", model)[0] == "プリンター"


def test_indic_vowel_signs_stay_in_their_words():
    rows = {"किताब": "पढ़ने के लिए छपे हुए पन्ने", "कुर्सी": "बैठने के लिए चार पैरों वाली चीज़", "पानी": "पीने का साफ़ तरल"}
    model = train_terms(rows.values(), terms=rows, encoder=None)
    assert [terms(text, model)[0] for text in rows.values()] == list(rows)
    assert (terms("कि", model), terms("कु", model)) == (["किताब"], ["कुर्सी"])
