import pytest

from serendex_models.errors import InputError
from serendex_models.terms.sources.mining import mine
from serendex_models.terms.train.training import train_terms
from tests.support.glossary import shop_documents

TITLES = [row["title"] for row in shop_documents()]


def test_words_and_phrases_are_mined_as_written_and_masked_in_their_contexts():
    glossary, _ = mine(TITLES, None, seed=0)
    assert {"hummus", "ice cream", "crème brûlée", "joe's"} <= set(glossary.terms)
    for term, text in glossary.rows():
        assert "…" in text
        assert f" {glossary.terms[term]} " not in f" {text.replace(',', '')} "


def test_a_description_finds_a_term_that_it_does_not_name():
    found = train_terms(TITLES, encoder=None).suggest("chickpea tahini garlic dip")[0]
    assert found.term == "hummus"
    assert "hummus" in found.description


def test_rare_strings_addresses_and_numbers_are_in_no_term_or_description():
    private = [f"{title} for Kowalski" for title in TITLES[:2]] + ["Zebediah soda"] * 50
    private += [f"{title} from orders@example.com at https://example.com/shop" for title in TITLES]
    private += [f"{title} order ZX{number:05}" for number, title in enumerate(TITLES)]
    glossary, _ = mine(private, None, seed=0)
    stored = " ".join([*glossary.terms, *(text for _, text in glossary.rows())])
    assert "hummus" in glossary.terms
    assert not [secret for secret in ("kowalski", "zebediah", "example", "zx0") if secret in stored]


def test_markup_gives_no_terms():
    glossary, _ = mine([f'<div class="product">{title}&nbsp;</div>' for title in TITLES], None, seed=0)
    assert "hummus" in glossary.terms
    assert not {"div", "class", "product", "nbsp"} & {
        word for term in glossary.terms for word in term.split()
    }


def test_a_keyword_field_gives_the_terms_if_enough_documents_share_them():
    keywords = [[row["kind"].upper(), f"sku {number}"] for number, row in enumerate(shop_documents())]
    glossary, _ = mine([*TITLES, "untagged"], [*keywords, None], seed=0)
    assert glossary.terms == ["CRÈME BRÛLÉE", "HUMMUS", "ICE CREAM", "SODA"]
    assert not any("hummus" in text for text in glossary.descriptions[1])


def test_japanese_terms_are_nouns():
    uses = ["会社", "学校", "自宅", "病院", "店舗", "工場"]
    texts = [
        f"{use}で{text}"
        for use in uses
        for text in ("拡張カードが映像を出力する", "プリンターが紙に印刷する")
    ]
    glossary, _ = mine(texts, None, seed=0)
    assert set(glossary.terms) == {"拡張カード", "映像", "出力", "プリンター", "印刷"}


@pytest.mark.parametrize("texts", [[], [None, ""], ["one title"] * 100, ["1 2", "3 4"]])
def test_too_little_text_is_named(texts):
    with pytest.raises(InputError, match="too few to mine"):
        mine(texts, None, seed=0)
