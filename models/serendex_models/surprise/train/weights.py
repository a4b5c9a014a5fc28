"""The default method's weights, which `python -m benchmarks.surprise.weights` fits to graded titles."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

Weights = dict[str, dict[str, float]]
"""By part, and then by name.

gain         the exponent of a word's probability of naming a thing
evidence     of EVIDENCE, which the gain multiplies to give a word's oddness
playfulness  of a word's kinds
freshness    of how common a word is, and how often it comes first as brands do: both make it less playful
odd          of the signals in the odd-word score, and the dilution of playfulness
split        of the divergence beside the cut, and how the split score competes with the odd-word score
"""


class FittedWeights(NamedTuple):
    """Weights for a catalogue with no food and for one of nothing else. One set fits neither well.

    Among foods a surprise is a flavour in the wrong place, and a funny word is mostly a brand. Among other
    goods it is the other way round: a flavour is mostly a colour.
    """

    goods: Weights
    food: Weights

    def at(self, food_share: float) -> Weights:
        return {
            part: {name: value + food_share * (self.food[part][name] - value) for name, value in own.items()}
            for part, own in self.goods.items()
        }


@cache
def default_weights() -> FittedWeights:
    return FittedWeights(**json.loads(files(__package__).joinpath("weights.json").read_bytes()))
