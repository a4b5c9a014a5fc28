"""Searches for a text that a terms model has read."""

import random

import pytest

import serendex
from serendex import Rescue, search
from tests.support.glossary import terms_model
from tests.support.hardware import TITLES, hardware_model
from tests.support.jobs import create, put
from tests.support.shop import fill, filled, ids, surprise

# Indexed after the model was trained.
NEW = ["Zenith Moose Ornament", "Zenith Painter&#39;s Pail"]
DESCRIBED = [
    *(f"{name} {number}" for name in ("hummus tub", "soda bottle", "laser printer") for number in range(30)),
    *("wireless keyboard", "fizzy sweet drink", "made in spain", "lasagna made from chickpeas"),
]


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, {title: {"title": title} for title in [*TITLES, *NEW]}) as index:
        yield index


@pytest.fixture
def find(cluster, shop):
    return lambda text, **options: search(
        cluster, text, **{"index": shop, "terms": hardware_model(), **options}
    )


@pytest.fixture(scope="module")
def pantry(cluster):
    documents = {
        title: {"title": title, "surprise": surprise(0.99 if title.endswith(" 7") else 0.1)}
        for title in DESCRIBED
    }
    with filled(cluster, documents) as index:
        yield index


@pytest.fixture
def describe(cluster, pantry):
    return lambda text, **options: search(
        cluster, text, **{"index": pantry, "terms": terms_model(), **options}
    )


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("18v drill", "18-Volt"),
        ("18 volts drill", "18-Volt"),
        ("5gal paint", "5 gal."),
        ("five gallon paint", "5 gal."),
        ("38in blade", "38 in."),
        ('38" blade', "38 in."),
        ("4 foot ladder", "4 ft."),
        ("4' ladder", "4 ft."),
        ("2x4", "2 in. x 4 in."),
        ("2 by 4", "2 in. x 4 in."),
        ("1/2 copper pipe", "1/2 in."),
        (".5 inch copper pipe", "1/2 in."),
        ("32 gb", "32GB"),
        ("cr 2032", "CR2032"),
        ("12000 btu", "12,000"),
        ("wall paper", "Wallpaper"),
        ("stepladder", "Step Ladder"),
        ("men’s boots", "Men's"),
        ("mens boots", "Men's"),
        ("kitchen hoods", "Hood"),
    ],
)
def test_any_spelling_of_a_value_or_a_word_finds_it_as_an_exact_hit(find, text, wanted):
    found = find(text)
    assert [(wanted in hit.text, hit.near) for hit in found.hits[:6]] == [(True, False)] * 6
    assert (found.rescue, found.missing) == (None, ())


def test_a_stray_exact_hit_does_not_hide_the_other_spelling(find):
    assert sum("16" in title for title in ids(find("16 gb"))[:7]) == 7
    assert ids(find("16 gb", terms=None, partial=False)) == ["Zenith 16 GB Tablet Case"]


def test_an_apostrophe_finds_one_that_is_written_as_an_entity(find):
    assert ids(find("painter's pail"))[0] == "Zenith Painter&#39;s Pail"


@pytest.mark.parametrize("text", ["battery cr2016", "cr2025", "cr2033 battery", "19v drill", "7gal paint"])
def test_a_number_or_code_never_becomes_another(find, text):
    found = find(text)
    assert (found.rescue, found.did_you_mean, found.with_all_words) == (None, None, 0)
    assert hardware_model().correct(text) is None


def test_a_misspelling_is_corrected_even_if_no_title_has_the_whole_query(find):
    found = find("vinly flooring zenith")
    assert (found.rescue, found.missing) == (Rescue("spelling", ("vinyl flooring zenith",)), ("vinly",))
    assert "Vinyl" in found.hits[0].text
    assert found.hits[0].near


def test_a_word_that_the_index_has_is_never_replaced(find):
    found = find("moose")
    assert (ids(found)[0], found.rescue, found.with_all_words) == ("Zenith Moose Ornament", None, 1)


def test_a_synonym_of_the_analyser_is_a_word(cluster, index):
    analysis = {
        "filter": {"same": {"type": "synonym", "synonyms": ["pains, trousers"]}},
        "analyzer": {"own": {"tokenizer": "standard", "filter": ["lowercase", "stop", "same"]}},
    }
    mappings = {"properties": {"title": {"type": "text", "analyzer": "own"}}}
    cluster.request("PUT", f"/{index}", body={"settings": {"analysis": analysis}, "mappings": mappings})
    put(cluster, index, {title: {"title": title} for title in ["Work Trousers", *TITLES]})
    cluster.request("POST", f"/{index}/_refresh")
    found = search(cluster, "pains", index=index, fields="title", terms=hardware_model())
    assert (ids(found)[0], found.rescue, found.missing) == ("Work Trousers", None, ())


def test_a_misspelling_that_a_title_shares_gets_a_hint_and_the_right_documents(find):
    found = find("choclate")
    assert (found.rescue, found.did_you_mean, found.all_words) == (None, "chocolate", False)
    assert [(hit.near, "Chocolate" in hit.text) for hit in found.hits] == [
        (False, False),
        *[(True, True)] * 9,
    ]


def test_what_is_not_sold_is_named_and_not_replaced(find):
    assert (find("airpods").missing, ids(find("airpods"))) == (("airpods",), [])
    found = find("the xbox drill")
    assert (found.missing, found.rescue, found.with_all_words) == (("xbox",), None, 0)
    assert all(hit.near and "Drill" in hit.text for hit in found.hits)


def test_the_correction_is_one_that_the_filter_allows(find):
    assert find("bolw").rescue == Rescue("spelling", ("bowl",))
    found = find("bolw", filter={"match": {"title": "steel"}})
    assert found.rescue == Rescue("spelling", ("bolt",))
    assert "bowl" not in str(found).lower()


def test_a_full_page_of_exact_hits_has_no_near_ones(find):
    found = find("step ladder")
    assert (found.total, found.with_all_words, found.all_words) == (12, 12, True)
    assert find("step ladder", partial=True).total == 12
    assert find("interior paint", partial=True).total == 18


def test_pages_hold_each_document_once(find):
    whole = ids(find("18v paint blade", size=100))
    assert [
        id for start in range(0, len(whole), 7) for id in ids(find("18v paint blade", size=7, offset=start))
    ] == whole


@pytest.mark.parametrize("fields", [["title"], ["*"], [f"title^{weight}" for weight in range(1, 9)]])
def test_a_long_text_stays_within_the_engines_clause_limit(find, fields):
    assert find("18v 2x4 5gal bolw vinly pine stud " * 8, fields=fields).hits


def test_fields_without_positions_can_be_searched(cluster, index):
    fields = {"title": {"type": "text", "index_options": "docs"}, "price": {"type": "float"}}
    create(cluster, index, mappings={"properties": fields})
    put(cluster, index, {title: {"title": title} for title in TITLES})
    cluster.request("POST", f"/{index}/_refresh")
    found = search(cluster, "18v cordless dril", index=index, fields=list(fields), terms=hardware_model())
    assert "18-Volt" in found.hits[0].text


def test_synonyms_hold_in_the_box_and_on_enter(find, tmp_path):
    hardware_model().save(tmp_path)
    model = serendex.Suggester.load(
        tmp_path, synonyms=["# notes", "lino, vinyl flooring", "AC => air conditioner"]
    )
    for text, meant in {"lino": "Vinyl", "linos": "Vinyl", "acme ac": "Acme 12,000"}.items():
        best = find(text, terms=model).hits[0]
        assert (meant in best.text, best.near) == (True, False)
    assert model.suggest("ac")[0].term == "air conditioner"
    with pytest.raises(serendex.InputError, match="line 2 of the synonyms"):
        serendex.Suggester.load(tmp_path, synonyms=["a, b", "c =>"])


def test_a_description_finds_what_it_describes(describe):
    found = describe("spread made from chickpeas")
    assert (found.rescue.kind, found.rescue.terms[0]) == ("terms", "hummus")
    assert "hummus" in found.hits[0].text
    assert "lasagna made from chickpeas" in ids(describe("spread made from chickpeas", size=100))
    assert set(found.rescue.terms) <= set(terms_model().terms)


def test_each_described_term_has_a_hit_near_the_top(describe):
    assert {"hummus", "soda"} <= {hit.text.split()[0] for hit in describe("fizzy chickpea cola dip").hits[:5]}


def test_a_document_with_the_very_words_of_a_description_comes_first(describe):
    found = describe("fizzy sweet drink")
    assert [hit.text.split()[0] for hit in found.hits[:2]] == ["fizzy", "soda"]


@pytest.mark.parametrize("text", ["spread made from chickpeas", "humus"])
def test_nothing_is_named_that_the_filter_hides(describe, text):
    assert "hummus" not in str(describe(text, filter={"bool": {"must_not": {"match": {"title": "hummus"}}}}))


@pytest.mark.parametrize("text", ["creamy paste eaten with pita bread", "humus"])
def test_discover_understands_its_text_as_search_does(cluster, pantry, text):
    assert ids(serendex.discover(cluster, index=pantry, text=text)) == []
    assert ids(serendex.discover(cluster, index=pantry, text=text, terms=terms_model())) == ["hummus tub 7"]


def test_a_sentence_that_finds_long_texts_keeps_the_plain_ranking(cluster, index):
    draw, words = (
        random.Random(0),
        sorted({word for title in TITLES for word in title.lower().split() if word.isalpha()}),
    )
    texts = [" ".join(draw.choices(words, range(len(words), 0, -1), k=60)) for _ in range(200)]
    fill(cluster, index, {str(number): {"title": text} for number, text in enumerate(texts)})
    model, sentence = (
        serendex.train_terms(texts, encoder=None),
        "what is a wireless drill for a vinyl board with a blade",
    )
    found, plain = (
        search(cluster, sentence, index=index, terms=each, partial=True, size=30) for each in (model, None)
    )
    assert found.rescue is None
    assert len(set(ids(found)) & set(ids(plain))) >= 28


def test_the_command_says_what_it_searched(run, url, shop, tmp_path):
    hardware_model().save(tmp_path / "terms")
    options = ("--url", url, "--index", shop, "--terms", tmp_path / "terms")
    result = run("search", "wireless mosue", *options)
    assert "No document has mosue" in result.stderr
    assert "Showing results for wireless mouse" in result.stderr
    assert "Wireless Mouse" in result.stdout
    assert "Did you mean chocolate?" in run("search", "choclate", *options).stderr
