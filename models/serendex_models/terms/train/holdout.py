"""Learns the output layer's weights and the calibration from descriptions that the network has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

from serendex_models.terms.paper import search
from serendex_models.terms.predictor import ConfidenceScale
from serendex_models.terms.runtime import Flags, Floats, Ints
from serendex_models.terms.train.evidence import PRIORS, Evidence, Weights
from serendex_models.terms.train.examples import Examples, Links

# How many held-out descriptions are plenty for nine weights, and how few are too few.
_ENOUGH, _TOO_FEW = 1_500, 40
_CANDIDATES = 256
_CHUNK_CELLS = 8_000_000
# How far each weight may stray from its default for little evidence, and the least that it may be.
_SPREADS = Weights(
    nearest=5, centre=5, name=3, contexts=4, words=15, echo=15, company=1, uses=0.6, mentions=0.4
)
# Many glossaries never use a term in its own description, and there a likeness to the name counts against it.
_LEAST = Weights._make([0] * len(Weights._fields))._replace(name=-4, echo=-30)
_UNINFORMATIVE = 0.15
"""Below this accuracy, held-out descriptions say little of real queries."""
_TYPED_COPY_WEIGHT = 0.15
# The shares of held-out queries that the floors silence, whole and half typed.
_SILENCED_WHOLE, _SILENCED_SHORT = 0.04, 0.05


@dataclass(frozen=True)
class Trials:
    """Held-out queries, with the evidence for their likeliest terms. A truth is -1 if it is not one."""

    evidence: Floats
    truths: Ints
    lengths: Ints
    whole: Flags
    others: Floats
    """The evidence for a sample of the other terms. Where they are many, they take much of the confidence."""


def folds(examples: Examples, *, seed: int) -> Iterator[Links]:
    """Descriptions to hold out in turn. Only a term that has two or more can spare one."""
    described = examples.described
    every = list(search.folds(described.terms, seed=seed))
    if sum(map(len, every)) < _TOO_FEW:
        return
    for fold in every[: -(-_ENOUGH // len(every[0]))]:
        rows = np.sort(np.random.default_rng(seed).permutation(fold)[:_ENOUGH])
        yield Links(described.terms[rows], described.texts[rows])


def try_out(
    examples: Examples, evidence: Evidence, codes: Floats, features: csr_array, held: Links
) -> Iterator[Trials]:
    """Ask with each held-out description, and with its typed copies."""
    term_of = dict(zip(held.texts.tolist(), held.terms.tolist(), strict=True))
    copies = np.flatnonzero(np.isin(examples.copied, held.texts))
    texts = np.concatenate([held.texts, examples.clean_count + copies])
    terms = np.concatenate(
        [held.terms, np.array([term_of[text] for text in examples.copied[copies]], np.int64)]
    )
    size = max(1, _CHUNK_CELLS // examples.term_count)
    for start in range(0, len(texts), size):
        rows, truths = texts[start : start + size], terms[start : start + size]
        kinds = evidence.each(codes[rows], features[rows])
        scores = sum(np.float32(weight) * kind for weight, kind in zip(Weights(), kinds, strict=True))
        count = min(_CANDIDATES, examples.term_count)
        order = np.argpartition(scores, -count, axis=1)
        likeliest, others = order[:, -count:], order[:, : -count : max(1, examples.term_count // count - 1)]
        found = likeliest == truths[:, None]
        yield Trials(
            np.stack([np.take_along_axis(kind, likeliest, 1) for kind in kinds], axis=2),
            np.where(found.any(1), found.argmax(1), -1),
            np.array([len(examples.texts[row]) for row in rows]),
            rows < examples.clean_count,
            np.stack([np.take_along_axis(kind, others, 1) for kind in kinds], axis=2),
        )


def joined(parts: Sequence[Trials]) -> Trials:
    return Trials(
        *(np.concatenate(field) for field in zip(*(vars(part).values() for part in parts), strict=True))
    )


def learn_weights(trials: Trials) -> Weights:
    """A logistic regression over the candidates, drawn towards the default weights."""
    found = trials.truths >= 0
    evidence, truths = trials.evidence[found], trials.truths[found]
    # A typed copy repeats its description, and often no longer says which term it means.
    counts = np.where(trials.whole[found], 1, _TYPED_COPY_WEIGHT).astype(np.float32)
    flat, start, spreads = evidence.reshape(-1, evidence.shape[2]), np.array(Weights()), np.array(_SPREADS)
    rows = np.arange(len(truths))

    def cost(offsets: Floats) -> tuple[float, Floats]:
        weights = (start + offsets * spreads).astype(np.float32)
        logs = log_softmax((flat @ weights).reshape(evidence.shape[:2]), axis=1)
        errors = np.exp(logs)
        errors[rows, truths] -= 1
        slope = (errors * counts[:, None]).ravel() @ flat
        return offsets @ offsets / 2 - logs[rows, truths].astype(float) @ counts, offsets + slope * spreads

    bounds = [(least, None) for least in (np.array(_LEAST) - start) / spreads]
    best = minimize(cost, np.zeros(len(start)), jac=True, bounds=bounds, options={"maxiter": 60})
    return Weights(*np.round(start + best.x * spreads, 3).tolist())


def calibrate(trials: Trials, weights: Weights, term_count: int) -> ConfidenceScale:
    """Floors that silence few held-out queries, and scales at which confidence matches accuracy."""
    vector = np.array(weights, np.float32)
    scores = trials.evidence @ vector
    best = (trials.evidence[:, :, :-PRIORS] @ vector[:-PRIORS]).max(1)
    whole = trials.whole
    full = max(float(np.quantile(trials.lengths[whole], 0.1)), 4)
    short = ~whole & (trials.lengths < full)
    if short.sum() < _TOO_FEW:
        short = ~whole if not whole.all() else whole
    floor = float(np.quantile(best[whole], _SILENCED_WHOLE))
    floors = min(float(np.quantile(best[short], _SILENCED_SHORT)), floor), floor
    if accuracy(trials, weights) < _UNINFORMATIVE:
        # As in a dictionary, a term's descriptions are unlike each other, and so unlike real queries too.
        floors = floors[0], floors[0]
    softness = max(float(best[whole].std()) / 3, 1e-3)

    def scale(rows: Flags, floor: float) -> float:
        fits = 0.5 + 0.5 * np.tanh((best[rows] - floor) / softness)
        others = trials.others[rows] @ vector - scores[rows].max(1, keepdims=True)
        each_stands_for = (term_count - scores.shape[1]) / max(others.shape[1], 1)
        some, right = (
            scores[rows] - scores[rows].max(1, keepdims=True),
            scores[rows].argmax(1) == trials.truths[rows],
        )

        def cost(scale: float) -> float:
            total = np.exp(scale * some).sum(1) + each_stands_for * np.exp(scale * others).sum(1)
            confidence = (fits / total).clip(1e-4, 1 - 1e-4)
            return -float(np.log(np.where(right, confidence, 1 - confidence)).sum())

        return float(minimize_scalar(cost, bounds=(0.3, 2), options={"xatol": 0.01}).x)

    lengths = min(float(np.median(trials.lengths[short])), 0.7 * full), full
    return ConfidenceScale(lengths, (scale(short, floors[0]), scale(whole, floors[1])), floors, softness)


def accuracy(trials: Trials, weights: Weights) -> float:
    """The share of whole held-out descriptions whose term comes first."""
    right = (trials.evidence @ np.array(weights, np.float32)).argmax(1) == trials.truths
    return float(right[trials.whole].mean())
