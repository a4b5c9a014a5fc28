"""How the default model is trained on a glossary, and on mined terms."""

from dataclasses import dataclass

from serendex_models.terms.confidence import Calibration
from serendex_models.terms.train.evidence import UNITS, Weights


@dataclass(frozen=True)
class Recipe:
    english_encoder: str
    wording: bool
    """Whether the code attends to how a text is worded, and to what sets it apart from the other texts."""
    epochs: int
    units: int
    """The most descriptions that the model keeps. Each costs every query time."""
    holds_out: bool
    weights: Weights
    """With `calibration`, what stands where nothing is held out."""
    calibration: Calibration


# Its calibration was measured on glossaries cut down to one description a term.
LABELLED = Recipe(
    english_encoder="sentence-transformers/all-MiniLM-L12-v2",
    wording=True,
    epochs=15,
    units=UNITS,
    holds_out=True,
    weights=Weights(),
    calibration=Calibration(lengths=(15, 50), scales=(0.8, 0.85), floors=(4, 6.5), softness=0.7),
)

# People describe a thing; they do not type what stood around its name. So a mined term's contexts teach a
# little only, and holding them out would say nothing of real queries. The numbers were fitted to the `tune`
# rows of benchmarks/terms/foods.csv. Mining encodes many more texts, and gains nothing from a deeper encoder.
MINED = Recipe(
    english_encoder="sentence-transformers/all-MiniLM-L6-v2",
    wording=False,
    epochs=2,
    units=30_000,
    holds_out=False,
    weights=Weights(
        nearest=1, centre=6, name=10.5, contexts=2.5, words=-8, echo=-6, company=1.3, uses=1.4, mentions=-1.5
    ),
    calibration=Calibration(lengths=(10, 25), scales=(1, 1), floors=(6, 7), softness=1),
)

WORDS_ALONE = Calibration(lengths=(15, 50), scales=(0.5, 0.55), floors=(3, 4.5), softness=0.7)
"""Takes the place of either recipe's calibration where there is no encoder."""
