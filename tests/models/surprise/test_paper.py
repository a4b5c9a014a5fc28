"""The paper's mathematics, against numbers from a separate implementation."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from serendex_models.surprise.divergence import word_topic_counts
from serendex_models.surprise.evaluate.baselines import other_measures, represent, variants
from serendex_models.surprise.evaluate.metrics import auc, roc
from serendex_models.surprise.tables import SIMILARITY_ONE
from serendex_models.surprise.train.topics import ALPHA, topic_similarity
from tests.support.corpus import surprise_model

WORD_TOPIC_COUNTS = {
    "phone": [40, 2, 0, 0],
    "case": [25, 6, 5, 0],
    "charger": [18, 7, 0, 0],
    "eyeshadow": [0, 0, 22, 0],
    "lipstick": [0, 0, 30, 0],
    "mouse": [0, 15, 0, 12],
    "cheese": [0, 0, 0, 28],
    "keyboard": [2, 24, 0, 0],
    "new": [10, 9, 10, 8],
}
DOCUMENT_TOPIC_COUNTS = [
    [60, 10, 0, 0],
    [30, 20, 2, 0],
    [5, 31, 0, 1],
    [0, 0, 40, 0],
    [0, 0, 25, 3],
    [0, 2, 0, 44],
]
VARIANTS = ["JSD", "JSD-Con", "JSD-Sim", "JSD-Sim-unif", "JSD-Sim-Con"]
# For each text: the variants' scores, and the static mixture with topic similarity.
CASES = {
    "new phone case": (
        [0.065818369, 0.014908483, 0.0284249, 0.09820349, 0.007935116],
        [0.585234615, 0.353307903, 0.048428418, 0.013029064],
    ),
    "eyeshadow phone case": (
        [0.526543237, 0.357396145, 0.390547223, 0.393502527, 0.195943744],
        [0.214362086, 0.140795173, 0.61254979, 0.032292951],
    ),
    "mouse keyboard": (
        [0.159371235, 0.01934229, 0.078705241, 0.078090786, 0.010121853],
        [0.286028656, 0.504140435, 0.025187197, 0.184643712],
    ),
    "mouse cheese": (
        [0.202287126, 0.01994527, 0.102156014, 0.168009791, 0.008800439],
        [0.053320512, 0.132341656, 0.040077168, 0.774260664],
    ),
    "cheese lipstick charger": (
        [0.809227922, 0.529487825, 0.60641767, 0.725787036, 0.255617547],
        [0.081495704, 0.095671189, 0.397311249, 0.425521858],
    ),
}
COUNTS = np.array(list(WORD_TOPIC_COUNTS.values()), dtype=float)
SIMILARITY = topic_similarity(np.array(DOCUMENT_TOPIC_COUNTS))
EXAMPLE = COUNTS, SIMILARITY, np.full(len(COUNTS), 2.0), 0.5


def block(text, words=tuple(WORD_TOPIC_COUNTS)):
    return np.array([[words.index(word)] for word in text.split()])


@pytest.mark.parametrize("text", CASES)
def test_the_worked_example(text):
    scores, expected_mixture = CASES[text]
    measures = variants(*EXAMPLE)
    assert [measures[name](block(text))[0] for name in VARIANTS] == pytest.approx(scores, abs=1e-6)
    mixture = represent(*EXAMPLE).mixture(block(text))[0]
    assert mixture / mixture.sum() == pytest.approx(expected_mixture, abs=1e-6)


@pytest.mark.parametrize("name", ["Entropy", "Entropy-Sim", "Rao", "DPP"])
def test_each_baseline_finds_more_diversity_in_a_mixed_text(name):
    measure = other_measures(*EXAMPLE)[name]
    assert measure(block("cheese lipstick charger")) > measure(block("phone case charger"))


def test_the_dpp_measure_is_the_same_by_either_gram_matrix():
    measure, text = other_measures(*EXAMPLE)["DPP"], "cheese lipstick charger"
    assert measure(block(f"{text} {text}")) == pytest.approx(measure(block(text)))


def test_the_paper_method_scores_by_jsd_sim_con_on_all_of_its_counts():
    model = surprise_model("paper")
    topics = model.tables.topics
    assert (topics.alphas == ALPHA).all()
    counts = word_topic_counts(topics).astype(float)
    exact = variants(counts, topics.similarity / SIMILARITY_ONE, topics.alphas, topics.beta)["JSD-Sim-Con"]
    texts = ["cappuccino potato chips", "salted potato chips", "dog dog leash drill", "new guitar strings"]
    blocks = [block(text, model.tables.words) for text in texts]
    expected = [exact(ids)[0] for ids in blocks]
    assert [model.scorer.raw(ids)[0] for ids in blocks] == pytest.approx(expected, abs=1e-5)
    assert np.argsort(model.score(texts)).tolist() == np.argsort(expected).tolist()


def test_auc_and_the_curve_agree_with_scikit_learn_on_tied_scores():
    rng = np.random.default_rng(0)
    negatives, positives = rng.integers(0, 6, 80), rng.integers(2, 9, 50)
    expected = roc_auc_score([0] * 80 + [1] * 50, [*negatives, *positives])
    false, true = roc(negatives, positives)
    assert auc(negatives, positives) == pytest.approx(expected)
    assert np.trapezoid(true, false) == pytest.approx(expected)
