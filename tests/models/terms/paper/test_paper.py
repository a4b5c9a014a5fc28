from itertools import product

import numpy as np
import pytest
import torch

from serendex_models.errors import InputError
from serendex_models.terms.design import Design
from serendex_models.terms.features import NounFeatures, nouns
from serendex_models.terms.paper import baselines
from serendex_models.terms.paper.networks import Setting, Trainer, contrastive_divergence, denoising
from serendex_models.terms.paper.search import folds, ranked, top_averages
from serendex_models.terms.paper.training import Task, classifier_graph
from serendex_models.terms.runtime import session
from serendex_models.terms.sources.glossary import make_glossary
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.network import seeded
from tests.support.glossary import glossary, train

TASK = Task(make_glossary((row["term"], row["text"]) for row in glossary()).rows())


def fitted(**design):
    with seeded(0):
        return Trainer(TASK.features, 12).fit(Setting(Design(**design)), TASK.features, TASK.terms)


def test_japanese_nouns_are_found_and_adjacent_ones_joined():
    assert list(nouns("拡張カードの形で映像信号を出力する装置")) == [
        "拡張カード",
        "形",
        "映像信号",
        "出力",
        "装置",
    ]


def test_english_nouns_are_joined_within_a_clause_only():
    assert list(nouns("It is quickly mounted on expansion cards, chips")) == [
        "expansion",
        "card",
        "expansion card",
        "chip",
    ]


def test_features_are_each_terms_top_30_less_those_under_more_than_20_terms():
    rows = [(term, "common") for term in range(21)] + [(term, "rare") for term in range(20)]
    rows += [(30, f"noun{number}") for number in range(31) for _ in range(2 if number else 1)]
    features = NounFeatures.fit(rows)
    assert set(features.numbers) == {"rare", *(f"noun{number}" for number in range(1, 31))}
    assert features.vector("rare, rare, common")[1].tolist() == [1]


@pytest.mark.parametrize("loss", [denoising, contrastive_divergence])
def test_pretraining_learns_to_fill_in_a_pattern(loss):
    torch.manual_seed(0)
    patterns = torch.eye(2).repeat_interleave(4, 1).repeat(16, 1)
    layer, bias = torch.nn.Linear(8, 4), torch.zeros(8, requires_grad=True)
    optimiser = torch.optim.Adam([*layer.parameters(), bias], 0.05)
    for _ in range(200):
        optimiser.zero_grad()
        loss(layer, bias, patterns).backward()
        optimiser.step()
    rebuilt = torch.sigmoid(
        torch.sigmoid(layer(torch.tensor([1.0, 1, 1, 0, 0, 0, 0, 0]))) @ layer.weight + bias
    )
    assert rebuilt.round().tolist() == [1, 1, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("method", "layers"), [("paper", (32, 24, 16)), ("paper-dbn", (32,))])
def test_onnx_agrees_with_torch(method, layers):
    classifier = fitted(method=method, layers=layers, dropout=0.1)
    expected, network = classifier.scores(TASK.features), session(classifier_graph(classifier))
    for row, logits in enumerate(expected):
        numbers = TASK.features[[row]].indices.astype(np.int64)
        found = network.run(None, {"features": numbers, "values": np.ones(len(numbers), np.float32)})[0][0]
        np.testing.assert_allclose(found + classifier.output.bias.detach().numpy(), logits, atol=1e-4)


@pytest.mark.parametrize("option", [{"l1": 1e-3}, {"l2": 1e-2}])
def test_penalties_shrink_the_weights(option):
    free, held = (
        fitted(method="paper", **extra).stack.layers[0].weight.abs().mean() for extra in ({}, option)
    )
    assert held < free / 2


def test_dropout_acts_in_training_only():
    classifier, values = fitted(method="paper", dropout=0.5), torch.from_numpy(TASK.features.toarray())
    assert torch.equal(classifier(values), classifier(values))
    assert not torch.equal(classifier.train()(values), classifier(values))


@pytest.mark.parametrize(
    "design", [Design(method="paper", search=True, layers=(64,)), Design(method="paper-dbn")]
)
def test_both_networks_are_saved_and_suggest(tmp_path, design):
    train(design=design, unlabelled=["junk email from strangers"]).save(tmp_path / "model")
    model = Suggester.load(tmp_path / "model")
    assert model.suggest("junk email in bulk")[0].term == "spam"
    assert ("held_out_top_1" in model.summary) == design.search


@pytest.mark.parametrize(
    ("baseline", "terms"),
    list(
        product(
            [
                (baselines.naive_bayes, (0.01, True)),
                (baselines.linear_svm, 1),
                (baselines.rbf_svm, (100, 0.05)),
            ],
            (2, 12),
        )
    ),
)
def test_each_baseline_learns_its_training_rows(baseline, terms):
    (fit, setting), rows = baseline, np.flatnonzero(terms > TASK.terms)
    scores = fit(setting, TASK.features[rows], TASK.terms[rows])(TASK.features[rows])
    assert scores.argmax(1).tolist() == TASK.terms[rows].tolist()


def test_five_folds_hold_each_row_once_but_never_a_terms_only_row():
    held = list(folds(np.array([0] * 5 + [1] + [2] * 5)))
    assert sorted(np.concatenate(held)) == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10]
    assert all(first < 5 < second for first, second in held)


def test_the_search_ranks_settings_by_held_out_accuracy():
    (best, high), (_, low) = ranked([(1e-6, 1e3), (100, 0.05)], baselines.rbf_svm, TASK.features, TASK.terms)
    assert best == (100, 0.05)
    assert low < high < 1
    assert top_averages([0.8, 0.6, 0.1]) == pytest.approx([0.8, 0.7, 0.5])


@pytest.mark.parametrize("options", [{"method": "lda"}, {"layers": (0,)}, {"dropout": 1}, {"search": True}])
def test_impossible_designs_are_refused(options):
    with pytest.raises(InputError):
        Design(**options)
