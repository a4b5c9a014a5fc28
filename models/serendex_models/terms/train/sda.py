"""Trains the default model, from examples to the contents of its folder."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from serendex_models.progress import log
from serendex_models.terms import stored
from serendex_models.terms.complete.spelling import known_words
from serendex_models.terms.design import Design
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.runtime import Floats
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.train import autoencoder, holdout
from serendex_models.terms.train.evidence import Evidence
from serendex_models.terms.train.examples import Examples, Links, make_examples
from serendex_models.terms.train.graph import Served
from serendex_models.terms.train.inputs import Inputs, make_inputs
from serendex_models.terms.train.network import Stack, device
from serendex_models.terms.train.recipes import LABELLED, MINED, WORDS_ALONE, Recipe

if TYPE_CHECKING:
    from serendex_models.terms.train.pretrained import Exported

_LAYERS, _LAYERS_ALONE = (512,), (384,)
# Past this many descriptions, the few that were held out would teach the network nothing more.
_WORTH_REFITTING = 15_000


def train_default(
    glossary: Glossary, unlabelled: Sequence[str], encoder_name: str | None, *, design: Design, seed: int
) -> stored.Contents:
    network, contents = _learn(glossary, unlabelled, encoder_name, design, seed)
    # Exporting a large output layer takes gigabytes, so it waits until the training data is freed.
    log.info("Exporting to ONNX")
    return replace(contents, files={stored.NETWORK: network.exported(), **contents.files})


def _learn(
    glossary: Glossary, unlabelled: Sequence[str], encoder_name: str | None, design: Design, seed: int
) -> tuple[Served, stored.Contents]:
    recipe = MINED if glossary.mined else LABELLED
    exported = _export(encoder_name, glossary, recipe) if encoder_name else None
    encoder = Encoder(exported.graph, exported.tokenizer) if exported else None
    examples = make_examples(glossary, unlabelled, seed=seed)
    texts, labelled = examples.texts, examples.described.texts.max() + 1
    features = WordFeatures.fit(texts[:labelled], texts[labelled : examples.clean_count])
    inputs = make_inputs(examples, features, encoder, wording=recipe.wording, seed=seed)
    layers = design.layers or (_LAYERS if encoder else _LAYERS_ALONE)
    stack, codes, trials = _trained(replace(design, layers=layers), inputs, examples, recipe, seed)

    weights = holdout.learn_weights(trials) if trials else recipe.weights
    untried = recipe.calibration if encoder else WORDS_ALONE
    calibration = holdout.calibrate(trials, weights, examples.term_count) if trials else untried
    nothing = Links(np.array([], np.int64), np.array([], np.int64))
    output = Evidence(examples, codes, inputs, nothing, units=recipe.units).summed(weights)
    files = {
        stored.STRINGS: stored.strings_file(
            terms=glossary.terms,
            descriptions=[
                glossary.shown(term, texts[text])
                for term, text in zip(output.units.terms, output.units.texts, strict=True)
            ],
            features=list(features.numbers),
            words=known_words(texts[:labelled], unlabelled, encoder.whole_words() if encoder else ()),
        ),
        stored.ARRAYS: stored.arrays_file(
            first_unit=np.searchsorted(output.units.terms, np.arange(examples.term_count)),
            bias=output.bias,
            popularity=(examples.uses + examples.mention_counts).astype(np.float32),
            feature_weights=features.weights,
            direct_starts=output.sparse.indptr,
            direct_terms=output.sparse.indices,
            direct_weights=output.sparse.data,
        ),
    }
    if exported:
        files |= {stored.ENCODER: exported.graph, stored.TOKENIZER: exported.tokenizer.encode()}
    summary: dict[str, Any] = {"evidence_weights": weights._asdict()}
    if trials:
        summary["held_out_top_1"] = round(holdout.accuracy(trials, weights), 3)
    settings = {"encoder": exported and exported.name, "layers": layers, "calibration": asdict(calibration)}
    return served(stack, inputs, output.dense), stored.Contents(settings, summary, files)


def served(stack: Stack, inputs: Inputs, output: Floats) -> Served:
    """Folds the SVD's table and the mean into the first layer."""
    first = stack.cpu().linears()[0]
    weight, parted = first.weight.detach().T, first.in_features - inputs.table.shape[1]
    return Served(
        stack,
        output,
        table=torch.from_numpy(inputs.table) @ weight[parted:],
        bias=first.bias - torch.from_numpy(inputs.mean) @ weight,
        sentence=weight[:parted] if parted else None,
    )


def _export(name: str, glossary: Glossary, recipe: Recipe) -> "Exported":
    from serendex_models.pretrained import choose_encoder
    from serendex_models.terms.train import pretrained  # transformers takes seconds to import

    if name == "auto":
        name = choose_encoder([text for _, text in glossary.rows()], recipe.english_encoder)
    return pretrained.export_encoder(name, wording=recipe.wording)


def _trained(
    design: Design, inputs: Inputs, examples: Examples, recipe: Recipe, seed: int
) -> tuple[Stack, Floats, holdout.Trials | None]:
    """The network, each text's code, and how copies of the network did on held-out descriptions."""
    dense = torch.from_numpy(inputs.dense).to(device())
    pretrained = autoencoder.make_stack(dense, design.layers, design)
    if design.pretrain:
        autoencoder.pretrain(pretrained, dense, examples)

    def tuned(described: Links) -> tuple[Stack, Floats]:
        stack = copy.deepcopy(pretrained)
        autoencoder.fine_tune(stack, dense, examples, described, epochs=recipe.epochs)
        return stack, autoencoder.codes(stack, dense)

    parts: list[holdout.Trials] = []
    for number, held in enumerate(holdout.folds(examples, seed=seed) if recipe.holds_out else (), 1):
        log.info("Trying held-out descriptions, round %d", number)
        stack, codes = tuned(examples.described.without(held.texts))
        parts += holdout.try_out(
            examples, Evidence(examples, codes, inputs, held), codes, inputs.sparse, held
        )
    if not parts or len(examples.described.texts) < _WORTH_REFITTING:
        stack, codes = tuned(examples.described)
    return stack, codes, holdout.joined(parts) if parts else None
