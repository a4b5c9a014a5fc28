"""The ingest script against Python, on a real engine."""

import json
import random
import unicodedata
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from serendex_indexer.cluster.connection import connect
from serendex_indexer.cluster.local import LocalEngine
from serendex_indexer.fields import Installation, painless
from serendex_indexer.install import install
from serendex_indexer.pipeline.compilation import TEXT_RULES, compile_scorer
from serendex_indexer.pipeline.pipelines import simulate
from serendex_indexer.processor import Processor
from serendex_models.errors import ModelError
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise
from serendex_models.surprise.train.words import MAX_WORDS
from serendex_models.text import MAX_CHARACTERS, normalise
from tests.support.corpus import graded_model, phrased_model, products, surprise_model
from tests.support.ingest import Site, assert_alike
from tests.support.stored import STORED

MARKUP = [
    *(
        "<b>",
        "</B>",
        "<p>",
        "<br/>",
        "<!-- x -->",
        "<a href='x'>",
        "<style>",
        "</style>",
        "<SCRIPT x>",
        "</script>",
    ),
    *("<", ">", "</", "<1>", "&", ";", "&#", "&amp;", "&eacute;", "&nope;", "&a;", "&abcdefghi;", "&#233;"),
    *("&#xE9;", "&#X1F600;", "&#xD800;", "&#1114112;", "&#12345678;", "&#x;", "&#;", "&#1e;", "&#x1234567;"),
]
ODD_LETTERS = [
    *"İıIßẞΣςǅÆøŁ™㍿ﷺｶﾞＡ①é\u0301\u0345\u200b\u200d\u00ad😀𝐀𠮟कि한々ー\x00\t ",
    "e\u0301",
    "\ud800a",
    "\udc00",
]
# Python and Java know different versions of Unicode, so only what both have had for years is drawn.
OLD_CHARACTERS = st.characters(exclude_categories=["Cs"]).filter(
    lambda char: unicodedata.ucd_3_2_0.category(char) != "Cn"
)
NOISE = st.one_of(st.sampled_from(MARKUP), st.sampled_from(ODD_LETTERS), OLD_CHARACTERS)


def renamed(words):
    """A model with these words, whose rows are those of the small shop's, over and over."""
    tables = surprise_model().tables
    picks = np.arange(len(words)) % len(tables.words)

    def per_word(part):
        arrays = {
            name: value for name, value in vars(part).items() if np.shape(value)[:1] == (len(tables.words),)
        }
        return replace(part, **{name: value[picks] for name, value in arrays.items()})

    old = tables.topics
    places = np.concatenate([np.arange(old.offsets[word], old.offsets[word + 1]) for word in picks])
    offsets = np.concatenate([[0], np.cumsum(np.diff(old.offsets)[picks])])
    topics = replace(per_word(old), offsets=offsets, topics=old.topics[places], counts=old.counts[places])
    higher, lower = np.divmod(tables.clash.pair_keys, len(tables.words))
    clash = replace(per_word(tables.clash), pair_keys=higher * len(words) + lower)
    tables = replace(tables, words=words, forms={}, topics=topics, clash=clash)
    return SurpriseModel(tables, fields=["title"], summary={"coverage": 1})


def invented(count, letters, lengths):
    draw, words = random.Random(0), {}
    while len(words) < count:
        words["".join(draw.choices(letters, k=draw.randint(*lengths)))] = None
    return list(words)


@cache
def model_of(kind):
    if kind == "svm":
        titles, groups = products(1500)
        return train_surprise(titles, groups=groups, labels=[group in ("toys", "pets") for group in groups])
    if kind == "largest":  # JSON spends six bytes on each of these letters, and twelve on the last.
        return renamed(invented(MAX_WORDS, "абвгдежзиклмнопрст𐐨", (3, 14)))
    if kind == "japanese":  # So few characters that many words begin with another.
        return renamed([*invented(300, "東京都大学がーパン", (1, 8)), "iphone", "cafe"])
    if kind.startswith("format"):
        return SurpriseModel.load(STORED / kind / "surprise")
    if kind == "graded":
        return graded_model()
    return phrased_model() if kind == "phrases" else surprise_model(kind)


def texts_of(model):
    word = st.sampled_from([*model.tables.words[:: 1 + len(model.tables.words) // 3000], *model.tables.forms])
    spelt = st.one_of(word, word, word.map(str.upper), word.map(lambda w: unicodedata.normalize("NFD", w)))
    spaced = spelt.map(lambda w: f"{w} ")
    return st.lists(st.one_of(spaced, spaced, spaced, spaced, spelt, NOISE), min_size=2, max_size=30).map(
        "".join
    )


def titles_for(kind):
    """The shop's titles, in the words of this kind of model."""
    titles = products(100, seed=9)[0] + products(100)[0]  # new ones, and ones that were trained on
    if kind not in ("largest", "japanese"):
        return titles
    draw, old, new = random.Random(2), surprise_model().tables.words, model_of(kind).tables.words
    gaps = ["", " ", "、"] if kind == "japanese" else [" "]
    return [
        "".join(draw.choice(new[old.index(word) :: len(old)]) + draw.choice(gaps) for word in words)
        for words in (normalise(title).split() for title in titles)
    ]


def assert_twins(site, model, texts):
    documents = [{"title": text} for text in texts]
    expected = Processor(model, dense=True).annotate(documents)
    for text, source, wanted in zip(texts, site.write(*documents), expected, strict=True):
        found = source["surprise"]
        # Two topics that tie for the last place may swap.
        for one, other in ((found, wanted), (wanted, found)):
            for topic in one.get("topics", {}).keys() - other.get("topics", {}).keys():
                assert other["vector"][int(topic)] == pytest.approx(min(other["topics"].values()), abs=1e-5)
                other["topics"][topic] = other["vector"][int(topic)]
        assert_alike(found, wanted, ascii(text[:200]))
    return [found["score"] for found in expected]


@pytest.mark.parametrize(
    "kind", ["default", "phrases", "graded", "format-1", "format-2", "paper", "svm", "largest", "japanese"]
)
def test_the_pipeline_writes_what_processor_writes(site, kind):
    model = model_of(kind)
    site.create()
    install(site.cluster, model, index=site.name, dense=True)
    scores = []

    @settings(max_examples=15, phases=[Phase.generate])
    @given(st.lists(texts_of(model), min_size=12, max_size=12))
    def agree(texts):
        scores.extend(assert_twins(site, model, texts))

    agree()
    # Words drawn at random are all surprising, so the shop's titles try the low scores.
    words, draw = model.tables.words, random.Random(1)
    scores += assert_twins(site, model, titles_for(kind))
    scores += assert_twins(site, model, [" ".join(draw.choices(words, k=2**n)) for n in range(14)])
    scores += assert_twins(site, model, ["".join(draw.choices(words, k=2**n)) for n in range(14)])
    assert len({round(score, 4) for score in scores}) > 100


def test_the_pipeline_keeps_a_text_to_its_grade(site):
    site.create()
    install(site.cluster, graded_model(), index=site.name, dense=True)
    graded = [f"{title} XL2" for title in products(3000)[0][:60]]
    scores = assert_twins(site, graded_model(), graded)
    assert set(scores[::3]) == {0}
    assert min(scores[1::3] + scores[2::3]) >= 0.99


def test_overlapping_and_ignored_phrases_are_read_alike(site):
    singles = ["aa", "bb", "cc", "dd", "ee"]
    phrases = ["ee aa", "aa bb cc dd", "bb cc aa", "aa bb aa", "cc dd", "dd aa", "aa bb", "bb aa"]
    tables = renamed([*singles, *invented(200, "xyz", (6, 9)), *phrases]).tables
    tables = replace(tables, forms={"aas": 0}, ignored=np.array([4, 205]))
    model = SurpriseModel(tables, fields=["title"], summary={"coverage": 1})
    site.create()
    install(site.cluster, model, index=site.name, dense=True)
    draw = random.Random(0)
    texts = [" ".join(draw.choices([*singles, "aas", "7"], k=draw.randint(1, 9))) for _ in range(600)]
    assert len(set(assert_twins(site, model, texts))) > 50


def test_a_long_text_is_cut_at_the_same_letter(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name, dense=True)
    tail = " cappuccino potato"
    texts = [filler * (MAX_CHARACTERS - len(tail) + over) + tail for filler in " 😀" for over in (0, 1)]
    assert [score > 0 for score in assert_twins(site, surprise_model(), texts)] == [True, False] * 2


def test_the_worst_texts_stay_within_the_scripts_loop_budget(site):
    model = model_of("japanese")
    site.create()
    install(site.cluster, model, index=site.name, dense=True)
    units = ["ﷺ", "㍿", "東", "東京 a", "é", "<a", "<a>", "&a", "&amp;", "a ", "が"]
    assert_twins(site, model, [unit * MAX_CHARACTERS for unit in units])


def words_in_cluster(cluster, texts):
    script = {"source": painless("text") + "ctx.text = runsOf(ctx.text, params);", "params": TEXT_RULES}
    documents = [{"text": text} for text in texts]
    found = simulate(
        cluster, "/_ingest/pipeline/_simulate", documents, pipeline={"processors": [{"script": script}]}
    )
    return [source["text"] for source in found]


def test_markup_and_odd_letters_give_the_same_words(cluster):
    draw = random.Random(0)
    pieces = [*MARKUP, *ODD_LETTERS, *"abX1 " * 6]
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 12))) for _ in range(5000)]
    assert words_in_cluster(cluster, texts) == [normalise(text).split() for text in texts]


def test_long_runs_are_normalised_in_the_same_pieces(cluster):
    draw = random.Random(0)
    letters = [*"が한𠮟\u20d0\u20e8\u0f73" * 40, " "]
    texts = ["".join(draw.choices(letters, k=draw.randint(100, 900))) for _ in range(60)]
    assert words_in_cluster(cluster, texts) == [normalise(text).split() for text in texts]


def test_every_character_is_folded_alike(cluster):
    known = [chr(code) for code in range(0x30000) if unicodedata.ucd_3_2_0.category(chr(code)) != "Cn"]
    texts = [" ".join(f"a{char}B" for char in known[at : at + 500]) for at in range(0, len(known), 500)]
    for text, words in zip(texts, words_in_cluster(cluster, texts), strict=True):
        assert words == normalise(text).split()


def test_a_turkish_server_scores_alike():
    with LocalEngine(java_options=["-Duser.language=tr", "-Duser.country=TR"], heap="512m") as engine:
        site = Site(connect(engine.url), "turkish")
        lowered = site.request(
            "POST", "/_scripts/painless/_execute", body={"script": {"source": "'I'.toLowerCase()"}}
        )
        assert lowered["result"] == "ı"
        site.create()
        install(site.cluster, surprise_model(), index=site.name, dense=True)
        texts = ["CAPPUCCINO CHIPS", "CAPPUCCİNO CHİPS", "cappuccıno chıps", "CAPPUCC<I>INO</I> CHIPS"]
        scores = assert_twins(site, surprise_model(), texts)
    assert scores[0] > 0
    assert len(set(scores)) == 1


def compiled(model):
    return compile_scorer(model, Installation(model=model.id, fields=model.fields), target="products")


def test_the_largest_model_fits_elasticsearchs_limits():
    scorer = compiled(model_of("largest"))
    assert len(scorer.tables) > 3
    for options in ({}, {"indent": 4}, {"ensure_ascii": False}):
        sizes = [len(json.dumps(body, **options).encode()) for body in (scorer.body, *scorer.tables.values())]
        assert max(sizes) < 2**20
        assert sum(sizes) < 8 * 2**20
    # Nothing that some encoders escape, and nothing that the engine would take for a template.
    parts = [part for table in scorer.tables.values() for part in table["processors"][0]["set"]["value"]]
    assert not set("<>&/'+={}\"\\") & set("".join(parts))
    assert max(len(part.encode("utf-16")) for part in parts) < 2**19
    assert len(scorer.body["processors"][-1]["script"]["source"].encode()) < 65_535


def test_a_model_past_the_limit_is_refused():
    with pytest.raises(ModelError, match="client_side"):
        compiled(renamed(invented(MAX_WORDS, "абвгд", (38, 40))))
