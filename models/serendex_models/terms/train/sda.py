"""Trains the default network, on a glossary or on mined terms, and lays it out as a model's contents."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from serendex_models.progress import log
from serendex_models.terms.design import Design
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.predictor import ConfidenceScale
from serendex_models.terms.reading.language import known_words
from serendex_models.terms.runtime import Floats
from serendex_models.terms.sources.catalogue import Catalogue
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.sources.mining import Term, contexts
from serendex_models.terms.stored import ENCODER, NETWORK, TOKENIZER, Contents, Network
from serendex_models.terms.train import autoencoder, holdout, mined_evidence
from serendex_models.terms.train.evidence import Evidence, OutputLayer, Weights
from serendex_models.terms.train.examples import Examples, Links, make_examples
from serendex_models.terms.train.export import network_graph
from serendex_models.terms.train.inputs import Inputs, make_inputs, sparse_matrix
from serendex_models.terms.train.mined_evidence import MinedEvidence, MinedWeights
from serendex_models.terms.train.network import Stack, device
from serendex_models.terms.train.pretrained import ExportedEncoder, export_encoder

_LAYERS, _LAYERS_WITHOUT_ENCODER = (512,), (384,)
# Past this many descriptions, the few that were held out would teach the network nothing more.
_WORTH_REFITTING = 15_000
# For a glossary too small to hold any out. Measured on glossaries cut down to one description a term.
_UNTRIED = ConfidenceScale(lengths=(15, 50), scales=(0.8, 0.85), floors=(4, 6.5), softness=0.7)
_UNTRIED_WITHOUT_ENCODER = ConfidenceScale(
    lengths=(15, 50), scales=(0.5, 0.55), floors=(3, 4.5), softness=0.7
)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    english_encoder: str
    wording: bool
    """Whether the code attends to how a text is worded, and to what sets it apart from the other texts."""
    pretraining_epochs: int
    epochs: int
    typed_copies: int

    def encoder_for(self, given: str | None, texts: Sequence[str]) -> str | None:
        if given != "auto":
            return given
        from serendex_models.pretrained import choose_encoder  # It imports transformers, which takes seconds.

        return choose_encoder(texts, self.english_encoder)


# Chosen by cross-validation on the glossaries' training rows, and on the `tune` rows of benchmarks/terms.
# A catalogue says little of what things are, so there the encoder's own knowledge matters more.
GLOSSARY = Recipe(
    english_encoder="sentence-transformers/all-MiniLM-L12-v2",
    wording=True,
    pretraining_epochs=10,
    epochs=15,
    typed_copies=10_000,
)
MINED = Recipe(
    english_encoder="sentence-transformers/all-mpnet-base-v2",
    wording=False,
    pretraining_epochs=2,
    epochs=2,
    typed_copies=500,
)


class Sda:
    """A pre-trained autoencoder, with the texts that it learns from."""

    def __init__(
        self,
        examples: Examples,
        features: WordFeatures,
        encoder: str | None,
        *,
        recipe: Recipe,
        design: Design,
        seed: int,
    ) -> None:
        self.examples, self.features, self._epochs = examples, features, recipe.epochs
        self.encoder: ExportedEncoder | None = (
            export_encoder(encoder, wording=recipe.wording) if encoder else None
        )
        self.inputs = make_inputs(examples, features, self.encoder, wording=recipe.wording, seed=seed)
        self.layers = design.layers or (_LAYERS if encoder else _LAYERS_WITHOUT_ENCODER)
        self._dense = torch.from_numpy(self.inputs.dense).to(device())
        self._pretrained = autoencoder.make_stack(self._dense, self.layers, design)
        if design.pretrain:
            autoencoder.pretrain(self._pretrained, self._dense, examples, epochs=recipe.pretraining_epochs)

    def fine_tuned(self, described: Links) -> tuple[Stack, Floats]:
        """A fine-tuned copy, and its code for each text."""
        stack = copy.deepcopy(self._pretrained)
        autoencoder.fine_tune(stack, self._dense, self.examples, described, epochs=self._epochs)
        return stack, autoencoder.codes(stack, self._dense)

    def inputs_of(self, texts: Sequence[str]) -> tuple[Floats, csr_array]:
        """The dense input and the word features of texts that it was not trained on."""
        inputs = self.inputs
        sparse = sparse_matrix(texts, self.features.vector, len(self.features.weights))
        sentences = [self.encoder.encode_all(texts)] if self.encoder else []
        return np.hstack([*sentences, sparse[:, : len(inputs.table)] @ inputs.table]) - inputs.mean, sparse

    def general_words(self) -> list[str]:
        return self.encoder.running.whole_words() if self.encoder else []

    def contents(
        self,
        stack: Stack,
        output: OutputLayer,
        shown: Callable[[int, str], str],
        words: list[str],
        calibration: ConfidenceScale,
    ) -> Contents:
        """`shown` gives the description to show for a term and the text of one of its units."""
        examples, units = self.examples, output.units
        files = {NETWORK: folded_graph(stack, self.inputs, output)}
        if self.encoder:
            files |= {ENCODER: self.encoder.graph, TOKENIZER: self.encoder.tokenizer.encode()}
        network = Network(
            terms=examples.texts[: examples.term_count],
            descriptions=[
                shown(term, examples.texts[text]) for term, text in zip(units.terms, units.texts, strict=True)
            ],
            features=list(self.features.numbers),
            words=words,
            first_unit=np.searchsorted(units.terms, np.arange(examples.term_count)),
            bias=output.bias,
            popularity=(examples.uses + examples.mention_counts).astype(np.float32),
            feature_weights=self.features.weights,
            direct_starts=output.sparse.indptr,
            direct_terms=output.sparse.indices,
            direct_weights=output.sparse.data,
        )
        settings = {
            "method": "default",
            "encoder": self.encoder and self.encoder.name,
            "layers": self.layers,
            "calibration": asdict(calibration),
        }
        return Contents(settings=settings, summary={}, network=network, files=files)


def learn_glossary(
    glossary: Glossary,
    unlabelled: Sequence[str],
    encoder: str | None,
    *,
    hold_out: bool,
    design: Design,
    seed: int,
) -> Contents:
    """With `hold_out`, descriptions that the network has not seen set its weights and its calibration."""
    examples = make_examples(glossary, unlabelled, copies=GLOSSARY.typed_copies, seed=seed)
    texts, labelled = examples.texts, examples.described.texts.max() + 1
    features = WordFeatures.fit(texts[:labelled], texts[labelled : examples.clean_count])
    sda = Sda(examples, features, encoder, recipe=GLOSSARY, design=design, seed=seed)

    parts: list[holdout.Trials] = []
    for number, held in enumerate(holdout.folds(examples, seed=seed) if hold_out else (), 1):
        log.info("Trying held-out descriptions, round %d", number)
        stack, codes = sda.fine_tuned(examples.described.without(held.texts))
        parts += holdout.try_out(
            examples, Evidence(examples, codes, sda.inputs, held), codes, sda.inputs.sparse, held
        )
    if not parts or len(examples.described.texts) < _WORTH_REFITTING:
        stack, codes = sda.fine_tuned(examples.described)
    trials = holdout.joined(parts) if parts else None
    weights = holdout.learn_weights(trials) if trials else Weights()
    untried = _UNTRIED if encoder else _UNTRIED_WITHOUT_ENCODER
    calibration = holdout.calibrate(trials, weights, examples.term_count) if trials else untried

    nothing = Links(np.array([], np.int64), np.array([], np.int64))
    output = Evidence(examples, codes, sda.inputs, nothing).summed(weights)
    words = known_words(texts[:labelled], unlabelled, sda.general_words())
    contents = sda.contents(stack, output, lambda _, text: text, words, calibration)
    contents.summary["evidence_weights"] = weights._asdict()
    if trials:
        contents.summary["held_out_top_1"] = round(holdout.accuracy(trials, weights), 3)
    return contents


def learn_mined(
    terms: Sequence[Term],
    catalogue: Catalogue,
    unlabelled: Sequence[str],
    encoder: str | None,
    *,
    design: Design,
    seed: int,
) -> Contents:
    sda, stack, evidence = mined_network(terms, catalogue, unlabelled, encoder, design=design, seed=seed)

    def shown(term: int, text: str) -> str:
        """A term that has only its name is shown in use."""
        return next(iter(contexts(catalogue, terms[term], 1)), "") if text == terms[term].name else text

    weights = MinedWeights() if encoder else mined_evidence.WITHOUT_ENCODER
    words = known_words(sda.examples.texts[: sda.examples.clean_count], (), sda.general_words())
    return sda.contents(stack, evidence.summed(weights), shown, words, ConfidenceScale())


def mined_network(
    terms: Sequence[Term],
    catalogue: Catalogue,
    unlabelled: Sequence[str],
    encoder: str | None,
    *,
    design: Design,
    seed: int,
) -> tuple[Sda, Stack, MinedEvidence]:
    meanings = [[text for text, _ in term.meanings()] for term in terms]
    glossary = Glossary([term.name for term in terms], meanings, [len(term.documents) + 1 for term in terms])
    examples = make_examples(glossary, unlabelled, copies=MINED.typed_copies, seed=seed)
    own_words = [catalogue.corpus.forms[number] for number in np.flatnonzero(catalogue.lexicon.content)]
    features = WordFeatures.fit([*examples.texts[: examples.clean_count], *own_words])
    sda = Sda(examples, features, encoder, recipe=MINED, design=design, seed=seed)
    stack, codes = sda.fine_tuned(examples.described)
    return sda, stack, MinedEvidence(terms, catalogue, examples, codes, sda.inputs, features)


def folded_graph(stack: Stack, inputs: Inputs, output: OutputLayer) -> bytes:
    """Folds the SVD's table and the mean into the first layer."""
    first = stack.cpu().linears()[0]
    weight, sentence_width = first.weight.detach().T, first.in_features - inputs.table.shape[1]
    return network_graph(
        stack,
        output.dense,
        table=torch.from_numpy(inputs.table) @ weight[sentence_width:],
        bias=first.bias - torch.from_numpy(inputs.mean) @ weight,
        sentence=weight[:sentence_width] if sentence_width else None,
        unit_bias=output.unit_bias,
    )
