"""Trains the paper's SdA or DBN, from a glossary to the contents of a model folder."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from serendex_models.errors import InputError
from serendex_models.terms import stored
from serendex_models.terms.design import Design
from serendex_models.terms.features import NounFeatures
from serendex_models.terms.paper.networks import Classifier, Setting, Trainer
from serendex_models.terms.paper.search import ranked
from serendex_models.terms.predictor import ConfidenceScale
from serendex_models.terms.reading.language import known_words
from serendex_models.terms.runtime import Ints
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.train.export import network_graph
from serendex_models.terms.train.inputs import sparse_matrix

MAX_TERMS = 5_000
_STRUCTURES = ((128,), (256,), (256, 256))


class Task:
    """Labelled rows as the paper's vectors."""

    def __init__(self, rows: Sequence[tuple[int, str]]) -> None:
        self.nouns = NounFeatures.fit(rows)
        if not self.nouns.numbers:
            raise InputError("the descriptions have no nouns that tell terms apart; use the default method")
        self.features = self.matrix([text for _, text in rows])
        self.terms: Ints = np.array([term for term, _ in rows])

    def matrix(self, texts: Sequence[str]) -> csr_array:
        return sparse_matrix(texts, self.nouns.vector, len(self.nouns.numbers))


def grid(design: Design) -> list[Setting]:
    """The paper's grid in little: structure, length of pre-training and rate of fine-tuning."""
    structures = [design.layers] if design.layers else _STRUCTURES
    schedules = product((1, 3), (0.01, 0.03)) if design.pretrain else product([0], (0.01, 0.02, 0.03, 0.05))
    return [
        Setting(replace(design, layers=layers), pretraining_epochs=epochs, rate=rate)
        for (epochs, rate), layers in product(schedules, structures)
    ]


def train_paper(
    glossary: Glossary, unlabelled: Sequence[str], *, design: Design, seed: int
) -> stored.Contents:
    count, rows = len(glossary.terms), glossary.rows()
    if count > MAX_TERMS:
        raise InputError(
            f"the paper's methods take at most {MAX_TERMS:,} terms, not {count:,}; use the default"
        )
    task, texts = Task(rows), [text for _, text in rows]
    trainer = Trainer(task.matrix([*texts, *unlabelled]), count)
    setting, summary = Setting(design), {}
    if design.search:
        setting, accuracy = ranked(
            grid(design), lambda *given: trainer.fit(*given).scores, task.features, task.terms, seed=seed
        )[0]
        summary = {"held_out_top_1": round(accuracy, 3)}
    classifier = trainer.fit(setting, task.features, task.terms).cpu()
    network = stored.Network(
        terms=glossary.terms,
        descriptions=[some[0] for some in glossary.descriptions],
        features=list(task.nouns.numbers),
        words=known_words([*glossary.terms, *texts], unlabelled),
        first_unit=np.arange(count),
        bias=classifier.output.bias.detach().numpy(),
        popularity=np.array(glossary.uses, np.float32),
        direct_starts=np.zeros(len(task.nouns.numbers) + 1, np.int64),
        direct_terms=np.zeros(0, np.int64),
        direct_weights=np.zeros(0, np.float32),
    )
    settings = {
        "method": design.method,
        "encoder": None,
        "layers": [layer.out_features for layer in classifier.stack.linears()],
        "pretraining_epochs": setting.pretraining_epochs,
        "rate": setting.rate,
        "calibration": asdict(ConfidenceScale()),
    }
    files = {stored.NETWORK: classifier_graph(classifier)}
    return stored.Contents(settings=settings, summary=summary, network=network, files=files)


def classifier_graph(classifier: Classifier) -> bytes:
    first = classifier.stack.linears()[0]
    return network_graph(
        classifier.stack, classifier.output.weight.detach().numpy(), table=first.weight.T, bias=first.bias
    )
