"""The paper's networks: sigmoid layers under a softmax, pre-trained as an SdA, as a DBN, or not at all."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from serendex_models.progress import bar
from serendex_models.terms.design import Design
from serendex_models.terms.runtime import Floats, Ints
from serendex_models.terms.train.network import Stack, descend, device

_BATCH = 128
_CORRUPTION = 0.3
_ERROR_TO_STOP, _MOST_EPOCHS = 0.03, 60
_LAYERS = (256,)


@dataclass(frozen=True)
class Setting:
    """A point of the grid. Without pre-training, the network is the paper's MLP."""

    design: Design
    pretraining_epochs: int = 3
    pretraining_rate: float = 0.01
    rate: float = 0.01


class Classifier(torch.nn.Module):
    def __init__(self, stack: Stack, terms: int) -> None:
        super().__init__()
        self.stack = stack
        self.output = torch.nn.Linear(stack.linears()[-1].out_features, terms, device=device())

    def forward(self, values: Tensor) -> Tensor:
        logits: Tensor = self.output(self.stack.drop(self.stack(values)))
        return logits

    def scores(self, features: csr_array) -> Floats:
        with torch.no_grad():
            parts = torch.arange(features.shape[0]).split(_BATCH)
            return np.concatenate([self.eval()(_dense(features, rows)).cpu().numpy() for rows in parts])


class Trainer:
    """Pre-training sees no labels, so every fold and every setting that can share a layer does."""

    def __init__(self, unlabelled: csr_array, terms: int) -> None:
        """`unlabelled` is all the text for pre-training, that of the labelled rows included."""
        self._unlabelled, self._terms = unlabelled, terms
        self._layers: dict[Setting, dict[str, Tensor]] = {}

    def fit(self, setting: Setting, features: csr_array, terms: Ints) -> Classifier:
        """Fine-tune until the training error is below 3%."""
        classifier = Classifier(self.pretrained(setting), self._terms).train()
        descend(classifier.parameters(), _tuning_losses(classifier, features, terms), rate=setting.rate)
        return classifier.eval()

    def pretrained(self, setting: Setting) -> Stack:
        design, widths = setting.design, setting.design.layers or _LAYERS
        stack = Stack([self._unlabelled.shape[1], *widths], torch.sigmoid, design).to(device()).eval()
        for depth, layer in enumerate(stack.linears() if design.pretrain else ()):
            alike = replace(setting, design=Design(method=design.method, layers=widths[: depth + 1]), rate=0)
            if alike not in self._layers:
                self._pretrain(stack, depth, setting)
                self._layers[alike] = copy.deepcopy(layer.state_dict())
            layer.load_state_dict(self._layers[alike])
        return stack

    def _pretrain(self, stack: Stack, depth: int, setting: Setting) -> None:
        layer, count = stack.linears()[depth], self._unlabelled.shape[0]
        loss = contrastive_divergence if setting.design.method == "paper-dbn" else denoising

        def visible(rows: Tensor) -> Tensor:
            with torch.no_grad():
                values: Tensor = stack(_dense(self._unlabelled, rows), depth)
                return values

        # Starting at each unit's own rate saves the weights from learning that nearly all are off.
        rates = visible(torch.randperm(count)[:1024]).mean(0)
        bias = torch.logit(rates, eps=1e-3).requires_grad_()
        batches = list(
            chain(*(torch.randperm(count).split(_BATCH) for _ in range(setting.pretraining_epochs)))
        )
        losses = (
            loss(layer, bias, visible(rows)) for rows in bar(f"Pre-training layer {depth + 1}", batches)
        )
        descend([*layer.parameters(), bias], losses, rate=setting.pretraining_rate)


def denoising(layer: torch.nn.Linear, bias: Tensor, visible: Tensor) -> Tensor:
    """The cross-entropy of the input, rebuilt through tied weights from a copy with some units off."""
    rebuilt = torch.addmm(bias, torch.sigmoid(layer(_corrupted(visible))), layer.weight)
    return functional.binary_cross_entropy_with_logits(rebuilt, visible, reduction="sum") / len(visible)


def contrastive_divergence(layer: torch.nn.Linear, bias: Tensor, visible: Tensor) -> Tensor:
    """A loss whose gradient is CD-1: the data's free energy, less that after one step of Gibbs sampling."""
    driven = layer(visible)
    with torch.no_grad():
        reconstructed = torch.sigmoid(torch.addmm(bias, torch.bernoulli(torch.sigmoid(driven)), layer.weight))
    softplus: Callable[[Tensor], Tensor] = functional.softplus
    gap = (
        (reconstructed - visible).sum(0) @ bias
        + softplus(layer(reconstructed)).sum()
        - softplus(driven).sum()
    )
    return gap / len(visible)


def _corrupted(visible: Tensor) -> Tensor:
    """Only the units that are on need a draw, and of word features that is very few."""
    rows, units = visible.nonzero(as_tuple=True)
    off = torch.rand(len(rows), device=visible.device) < _CORRUPTION
    return visible.index_put((rows[off], units[off]), visible.new_zeros(()))


def _tuning_losses(classifier: Classifier, features: csr_array, terms: Ints) -> Iterator[Tensor]:
    truths = torch.from_numpy(terms).to(device())
    for _ in bar("Fine-tuning", range(_MOST_EPOCHS), unit="epochs"):
        wrong = 0
        for rows in torch.randperm(len(terms)).split(_BATCH):
            logits = classifier(_dense(features, rows))
            wrong += int((logits.argmax(1) != truths[rows]).sum())
            yield functional.cross_entropy(logits, truths[rows]) + classifier.stack.penalty(
                classifier.output.weight
            )
        if wrong < _ERROR_TO_STOP * len(terms):
            return


def _dense(features: csr_array, rows: Tensor) -> Tensor:
    return torch.from_numpy(features[rows.numpy()].toarray()).to(device())
