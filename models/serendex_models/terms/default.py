"""Trains the default model, from examples to the contents of its folder."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from serendex_models.progress import log
from serendex_models.terms import autoencoder, holdout, stored
from serendex_models.terms.confidence import Calibration
from serendex_models.terms.design import Design
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.evidence import Evidence, Weights
from serendex_models.terms.examples import Examples, Links, make_examples
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.glossary import Glossary
from serendex_models.terms.graph import Served
from serendex_models.terms.inputs import Inputs, make_inputs, sparse_matrix
from serendex_models.terms.network import Stack, device
from serendex_models.terms.pretrained import Exported
from serendex_models.terms.spelling import known_words

_LAYERS, _LAYERS_ALONE = (512,), (384,)
# Past this many descriptions, the few that were held out would teach the network nothing more.
_WORTH_REFITTING = 15_000
# For a glossary with nothing to hold out: typical of what those with several descriptions a term learn.
_UNTRIED = Calibration(lengths=(15, 50), scales=(0.9, 1.0), floors=(2.5, 3.5), softness=1.0)
# Held-out contexts are no guide to these: people describe a thing, and do not type what stood around its name.
_MINED = Weights(nearest=2, centre=6, name=14, contexts=0, words=1, name_words=-3, uses=0.4, mentions=0)


def train_default(
    glossary: Glossary, unlabelled: Sequence[str], exported: Exported | None, *, design: Design, seed: int
) -> stored.Contents:
    examples = make_examples(glossary, unlabelled, seed=seed)
    texts, labelled = examples.texts, examples.described.texts.max() + 1
    encoder = Encoder(exported.graph, exported.tokenizer) if exported else None
    features = WordFeatures.fit(texts[:labelled], texts[labelled : examples.clean_count])
    inputs = make_inputs(
        sparse_matrix(texts, features.vector, len(features.weights)),
        encoder.encode_all(texts) if encoder else np.empty((len(texts), 0), np.float32),
        clean_count=examples.clean_count,
        seed=seed,
    )
    layers = design.layers or (_LAYERS if encoder else _LAYERS_ALONE)
    dense = torch.from_numpy(inputs.dense).to(device())
    stack = autoencoder.make_stack(dense, layers, design)
    if design.pretrain:
        autoencoder.pretrain(stack, dense, examples)
    stack, trials = _fine_tuned(stack, dense, inputs, examples, seed)

    weights = _MINED if glossary.mined else holdout.learn_weights(trials) if trials else Weights()
    calibration = holdout.calibrate(trials, weights) if trials else _UNTRIED
    nothing = Links(np.array([], np.int64), np.array([], np.int64))
    output = Evidence(examples, autoencoder.codes(stack, dense), inputs.sparse, nothing).summed(weights)
    log.info("Exporting to ONNX")
    files = {
        stored.NETWORK: served(stack, inputs, output.dense).exported(),
        stored.STRINGS: stored.strings_file(
            terms=glossary.terms,
            descriptions=[texts[text] for text in output.units.texts],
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
    return stored.Contents(settings, summary, files)


def served(stack: Stack, inputs: Inputs, output: Any) -> Served:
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


def _fine_tuned(
    pretrained: Stack, dense: torch.Tensor, inputs: Inputs, examples: Examples, seed: int
) -> tuple[Stack, holdout.Trials | None]:
    """The network to keep, and how copies of it did on descriptions that they had not learnt."""
    parts: list[holdout.Trials] = []
    for number, held in enumerate(holdout.folds(examples, seed=seed), 1):
        log.info("Trying held-out descriptions, round %d", number)
        stack = copy.deepcopy(pretrained)
        autoencoder.fine_tune(stack, dense, examples, examples.described.without(held.texts))
        codes = autoencoder.codes(stack, dense)
        parts += holdout.try_out(
            examples, Evidence(examples, codes, inputs.sparse, held), codes, inputs.sparse, held
        )
    if not parts or len(examples.described.texts) < _WORTH_REFITTING:
        stack = pretrained
        autoencoder.fine_tune(stack, dense, examples, examples.described)
    return stack, holdout.joined(parts) if parts else None
