"""The default score as a differentiable function of its weights, and the loss that they minimise."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn.functional import softplus

from benchmarks.surprise.catalogues import Catalogue
from serendex_models.surprise.corpus import Corpus
from serendex_models.surprise.scoring import Signals
from serendex_models.surprise.tables import EVIDENCE, LEVELS, SIGNALS
from serendex_models.surprise.train.blend import STANDARD_QUANTILES, THING_QUANTILE
from serendex_models.surprise.train.corruptions import splice, swap
from serendex_models.surprise.train.default_method import word_terms
from serendex_models.surprise.train.traits import kind_names
from serendex_models.surprise.train.weights import FittedWeights, Weights

Parameters = dict[str, dict[str, torch.Tensor]]

_KINDS = [kind for kind in kind_names() if kind not in ("fillers", "names")]
# Each weight's prior: a mean and a spread. Nothing is assumed of any kind of word. The other means are near
# values that were set by hand on the judged suites. Their spreads are narrow, since with wider ones the fit
# follows the graded titles, which are mostly high, and orders the rest of a catalogue worse.
PRIOR: dict[str, dict[str, tuple[float, float]]] = {
    "gain": {"thing": (0.35, 0.05)},
    "evidence": {"fit": (-3.5, 0.1), "company": (-0.75, 0.1), "constant": (6.5, 0.1)},
    "playfulness": dict.fromkeys(_KINDS, (0, 1)),
    "freshness": {"common": (-1, 0.2), "first": (0, 0.5)},
    "odd": {"second thing": (4, 0.3), "dilution": (0.5, 0.05)},
    "split": {
        "divergence": (0.45, 0.1),
        "slope": (2, 0.3),
        "second thing": (4, 0.1),
        "handicap": (2.5, 0.3),
        "knee": (1.5, 0.2),
        "slope above knee": (0.3, 0.05),
        "sharpness": (2, 0.1),
    },
}

# Each catalogue's random texts set its scale. They also count as ordinary, each as several graded texts,
# because the graded ones are mostly from the top and say little of the rest.
RANDOM_TEXTS, RANDOM_WEIGHT = 2_000, 4
MOST_POSITIVES = 150  # a catalogue with more weighs only by the root of their number
# Grades say little of a change of subject, and nothing of sentences. So made-up surprises are added,
# each with a weight that is enough to keep the AUCs on splices and on headlines.
MADE_UP_TEXTS = 2_000
MADE_UP = {"novelty": ("splices", 0.3), "headlines": ("swaps", 0.6)}


@dataclass
class Sample:
    """One catalogue's texts, with all that no weight changes. The random ones come first."""

    name: str
    food_share: float
    features: dict[str, torch.Tensor]  # per word: the terms of its gain, and its kinds
    ids: torch.Tensor  # per place in the texts
    owners: torch.Tensor
    evidence: dict[str, torch.Tensor]
    signals: dict[str, torch.Tensor]  # per text
    grades: torch.Tensor  # of the random texts and the graded ones, which the made-up pairs follow

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
    ) -> "Sample":
        data, statistics = catalogue.learnt
        model, grades = catalogue.model(prior_means()), catalogue.grades("fit")
        graded = catalogue.encode(list(grades))
        usable = np.flatnonzero(graded.is_varied())
        texts = data.corpus.take(np.arange(RANDOM_TEXTS)).plus(graded.take(usable))
        for made_up in _made_up(catalogue):
            texts = texts.plus(made_up)
        evidence = {}
        for name in EVIDENCE:
            # With full gains and one weight, a word's oddness is that piece of evidence.
            alone = replace(
                model.tables.clash,
                gains=np.full(len(statistics.counts), LEVELS),
                odd_weights=np.array([name == other for other in EVIDENCE], float),
            )
            signals, values = Signals(alone, model.scorer.paper), np.zeros(len(texts.ids))
            for numbers, ids in texts.blocks():
                values[texts.offsets[numbers] + np.arange(len(ids))[:, None]] = signals.contrast(ids).oddness
            evidence[name] = _tensor(values)
        measured = texts.measure(model.scorer.signals.measure, len(SIGNALS))
        used, ids = np.unique(texts.ids, return_inverse=True)
        features = word_terms(data.corpus, statistics)
        return cls(
            catalogue.name,
            statistics.food_share,
            {name: _tensor(values[used]) for name, values in features.items()},
            torch.tensor(ids),
            torch.tensor(texts.owners.astype(np.int64)),
            evidence,
            dict(zip(SIGNALS, _tensor(measured.T), strict=True)),
            _tensor(np.pad(np.array(list(grades.values()))[usable], (RANDOM_TEXTS, 0))),
        )

    def scores(self, weights: Parameters) -> torch.Tensor:
        """As `Scorer.raw` with the rows of blend.py, but without stuffing."""
        gains = _weighted(weights["gain"], self.features).clamp(max=0).exp()[self.ids]
        freshness = _weighted(weights["freshness"], self.features).exp()
        playfulness = _weighted(weights["playfulness"], self.features)
        playfulness = torch.where(playfulness > 0, freshness * playfulness, playfulness)[self.ids]
        oddness = gains * _weighted(weights["evidence"], self.evidence)
        words, own = self.signals["length"].exp(), weights["odd"]
        second = self._second_gains(gains)
        second = (second - _quantiles(second, THING_QUANTILE)[0]).clamp(max=0)
        odd_word = (self._sums(oddness.clamp(-30, 30).exp()) / words).log()
        playful = self._sums(playfulness - playfulness.mean()) / (words + 1) ** own["dilution"]
        odd = self._standardised(odd_word + own["second thing"] * second + playful)
        own = weights["split"]
        cut = self._standardised(self.signals["cut"] + own["divergence"] * self.signals["divergence"])
        split = own["slope"] * cut + own["second thing"] * second - own["handicap"]
        split = torch.minimum(split, own["knee"] + own["slope above knee"] * (split - own["knee"]))
        return self._standardised(torch.logaddexp(own["sharpness"] * split, own["sharpness"] * odd))

    def loss(
        self, weights: Parameters, level: torch.Tensor, slope: torch.Tensor, graded: bool
    ) -> torch.Tensor:
        scores, total = slope * self.scores(weights), torch.zeros(())
        if graded and (positives := int((self.grades > 0).sum())):
            lengths = self.signals["length"][: len(self.grades)]
            logits = scores[: len(self.grades)] + level[0] + level[1] * (lengths - lengths.mean())
            losses = softplus(torch.where(self.grades > 0, -logits, logits)) * (1 + (self.grades > 1) / 2)
            losses = torch.cat([losses[:RANDOM_TEXTS] * RANDOM_WEIGHT, losses[RANDOM_TEXTS:]])
            total = losses.sum() * min(1, (MOST_POSITIVES / positives) ** 0.5)
        if self.name in MADE_UP:
            ordinary, surprising = scores[len(self.grades) :].reshape(2, -1)
            total = total + MADE_UP[self.name][1] * softplus(ordinary - surprising.roll(1)).sum()
        return total

    def _sums(self, values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(self.signals["length"])).index_add(0, self.owners, values)

    def _second_gains(self, gains: torch.Tensor) -> torch.Tensor:
        order = np.argsort(self.owners.numpy() - gains.detach().numpy() / 2)
        return gains[order[np.flatnonzero(np.diff(self.owners.numpy(), prepend=-1)) + 1]]

    def _standardised(self, values: torch.Tensor) -> torch.Tensor:
        lengths = self.signals["length"] - self.signals["length"][:RANDOM_TEXTS].mean()
        own = lengths[:RANDOM_TEXTS]
        values = values - lengths * (own @ values[:RANDOM_TEXTS]) / (own @ own)
        median, high = _quantiles(values, *STANDARD_QUANTILES)
        return (values - median) / (high - median)


def prior_means() -> FittedWeights:
    means = {part: {name: mean for name, (mean, _) in own.items()} for part, own in PRIOR.items()}
    return FittedWeights(means, means)


def fit(samples: list[Sample], *, without: str | None = None, steps: int = 70) -> FittedWeights:
    """The most probable weights, given the grades of every catalogue but `without`."""
    # In units of the prior's spread: each weight's shift for all catalogues, and its further shift for food.
    shifts = {part: torch.zeros(2, len(own), requires_grad=True) for part, own in PRIOR.items()}
    levels = torch.tensor([[-4.0, 0.0]] * len(samples), requires_grad=True)
    slope = torch.tensor(1.5, requires_grad=True)

    def weights(food_share: float) -> Parameters:
        found = {}
        for part, own in PRIOR.items():
            means, spreads = torch.tensor(list(own.values())).T
            values = means + spreads * (shifts[part][0] + food_share * shifts[part][1])
            found[part] = dict(zip(own, values, strict=True))
        return found

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        total = sum(shift.square().sum() / 2 for shift in shifts.values())
        for sample, level in zip(samples, levels, strict=True):
            total = total + sample.loss(weights(sample.food_share), level, slope, sample.name != without)
        total.backward()
        return total

    def rounded(found: Parameters) -> Weights:
        return {
            part: {name: round(value.item(), 2) for name, value in own.items()} for part, own in found.items()
        }

    optimiser = torch.optim.LBFGS(
        [*shifts.values(), levels, slope], max_iter=steps, line_search_fn="strong_wolfe"
    )
    optimiser.step(closure)
    return FittedWeights(goods=rounded(weights(0)), food=rounded(weights(1)))


def _made_up(catalogue: Catalogue) -> list[Corpus]:
    """Ordinary texts, and as many surprising ones, made from held-out texts."""
    if catalogue.name not in MADE_UP:
        return []
    (data, statistics), rng = catalogue.learnt, np.random.default_rng(0)
    numbers = np.arange(MADE_UP_TEXTS)
    texts, groups = data.held.take(numbers), statistics.held_groups
    if MADE_UP[catalogue.name][0] == "splices":
        return [
            splice(texts, data.held.take(draw(numbers, rng))) for draw in (groups.peers, groups.outsiders)
        ]
    return [texts, swap(texts, statistics.traits.thing**2 * np.sqrt(statistics.counts), rng)]


def _quantiles(values: torch.Tensor, *shares: float) -> list[torch.Tensor]:
    """Of the random texts. Each is the mean of a band, which gives the optimiser a smoother gradient."""
    ordered, band = values[:RANDOM_TEXTS].sort().values, RANDOM_TEXTS // 25
    return [ordered[int(share * RANDOM_TEXTS) - band :][: 2 * band].mean() for share in shares]


def _weighted(weights: dict[str, torch.Tensor], values: dict[str, torch.Tensor]) -> torch.Tensor:
    names = [name for name in weights if name in values]
    return torch.stack([weights[name] for name in names]) @ torch.stack([values[name] for name in names])


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.asarray(values, np.float32))
