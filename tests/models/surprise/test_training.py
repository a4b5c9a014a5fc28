import random

import numpy as np
import pytest

from serendex_models.errors import InputError
from serendex_models.surprise.evaluate.metrics import auc
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.examples import read_examples, sample_examples
from tests.support.corpus import CATEGORIES, products, surprise_model, train_offline

JAPANESE = [
    "寿司 刺身 天ぷら 醤油 味噌 豆腐 料理 野菜 弁当 海苔",
    "野球 投手 試合 監督 選手 優勝 球場 打者 得点 練習",
    "電話 画面 電池 カメラ 通信 端末 充電 アプリ 設定 動画",
    "映画 俳優 女優 公開 劇場 主演 物語 撮影 脚本 観客",
]


def splice_auc(model):
    rng, categories = random.Random(0), [words.split() for words in CATEGORIES.values()]
    pairs = [rng.sample(categories, 2) for _ in range(200)]
    within = [" ".join(rng.sample(first, 4)) for first, _ in pairs]
    across = [" ".join(rng.sample(first, 2) + rng.sample(second, 2)) for first, second in pairs]
    return auc(np.array(model.score(within)), np.array(model.score(across)))


def test_the_same_data_and_seed_give_the_same_model():
    titles, groups = products(3000)
    assert train_offline(iter(titles), groups=iter(groups)).id == surprise_model().id
    assert train_offline(titles, groups=groups, seed=1).id != surprise_model().id


@pytest.mark.parametrize(
    "regroup",
    [
        lambda n, group: None,
        lambda n, group: [group] if n % 2 else "",
        lambda n, group: n,
        lambda n, group: "all",
    ],
    ids=["none", "half", "all different", "all the same"],
)
def test_training_finds_its_own_pools(regroup):
    titles, groups = products(1500)
    assert splice_auc(train_offline(titles, groups=map(regroup, range(1500), groups))) > 0.98


def test_a_few_hundred_texts_give_a_rough_model_and_a_warning(caplog, monkeypatch):
    monkeypatch.setattr("serendex_models.progress.log.propagate", True)
    titles, groups = products(300)
    assert splice_auc(train_offline(titles, groups=groups)) > 0.9
    assert "rough" in caplog.text


@pytest.mark.parametrize(
    "texts",
    [[], products(30)[0], ["chips"] * 500, ["potato chips"] * 500, [f"{n} {n + 1}" for n in range(500)]],
)
def test_a_corpus_too_small_to_learn_from_is_refused(texts):
    with pytest.raises(InputError, match="too small"):
        train_offline(texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["a"] * 199}, "differ in length"),
        ({"labels": [1] * 201}, "differ in length"),
        ({"labels": ["maybe"] * 200}, "'maybe' is not understood"),
        ({"labels": [1] * 200}, "0 are labelled 0"),
        ({"labels": [1, 0] * 100, "method": "paper"}, "leave out"),
        ({"method": "best"}, "no method"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train_offline(products(200)[0], **options)


def test_labels_teach_a_taste_and_may_be_missing(tmp_path):
    titles, groups = products(1500)
    labels = [("yes" if group == "music" else 0) if n % 3 else None for n, group in enumerate(groups)]
    train_offline(titles, groups=groups, labels=labels).save(tmp_path / "model")
    model = SurpriseModel.load(tmp_path / "model")
    liked, mixed = model.score(["acoustic guitar strings", "cappuccino potato chips"])
    assert model.method == "svm"
    assert liked > 0.9 > mixed


def test_japanese_is_learnt_from_unspaced_text():
    rng = random.Random(0)
    texts = ["の".join(rng.sample(rng.choice(JAPANESE).split(), 4)) + "です。" for _ in range(800)]
    model = train_offline(texts)
    assert set(" ".join(model.tables.words).split()) == set(" ".join(JAPANESE).split())
    clash, plain = model.score(["寿司と刺身と投手の試合", "寿司と刺身と醤油の料理"])
    assert clash > max(plain, 0.97)


def test_a_spaced_language_needs_no_word_list():
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхижклмнопщрстувшчыз")
    model = train_offline([title.lower().translate(cyrillic) for title in products(1000)[0]])
    assert model.score(["cappuccino potato chips".translate(cyrillic).upper()])[0] > 0.95


@pytest.mark.parametrize(("texts", "characters"), [(1000, 10**9), (10**9, 5000)])
def test_the_sample_is_fair_and_bounded(texts, characters):
    stream = read_examples(f"{n:05}" for n in range(50_000))
    sample, read = sample_examples(stream, texts=texts, characters=characters, seed=0)
    assert (len(sample), read) == (1000, 50_000)
    assert np.bincount([int(one.text) // 10_000 for one in sample]) == pytest.approx([200] * 5, abs=45)


def test_the_sample_keeps_labelled_texts_first():
    stream = read_examples(["text"] * 5000, labels=(None if n % 100 else 1 for n in range(5000)))
    assert (
        sum(one.label == 1 for one in sample_examples(stream, texts=200, characters=10**9, seed=0)[0]) == 50
    )


def test_many_texts_with_nothing_to_judge_do_not_make_the_rest_surprising():
    titles = products(500)[0]
    assert np.mean(np.array(train_offline(titles + ["N/A"] * 9000).score(titles)) > 0.9) < 0.2
