"""The default SdA: greedy layer-wise denoising, then fine-tuning to tell terms apart.

Its top layer is a code of unit length, and a term is a point among the codes. So training costs the same
for each example however many terms there are, and a term with one description needs no weights of its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from serendex_models.progress import bar
from serendex_models.terms.design import Design
from serendex_models.terms.runtime import Floats
from serendex_models.terms.train.examples import Examples, Links
from serendex_models.terms.train.network import Stack, descend

# Chosen by cross-validation on the glossaries' training rows. Steps have a least and a most.
_BATCH = 512
_PRETRAINING_STEPS, _PRETRAINING_RATE = (50, 200), 1e-3
_MASKED = 0.3
_TUNING_STEPS, _TUNING_RATE = (30, 2_000), 1e-3
_TEXTS_OF_A_TERM = 6
_TYPED_SHARE = 0.25
_SHARPNESS = 15.0


def make_stack(inputs: Tensor, widths: Sequence[int], design: Design) -> Stack:
    """Each layer starts on the principal axes of its input, where it is a plain autoencoder's optimum.

    The untrained stack thus keeps the encoder's sense of likeness, which a few examples could not rebuild.
    """
    stack = Stack([inputs.shape[1], *widths], torch.tanh, design).to(inputs.device).eval()
    sample = inputs[torch.randperm(len(inputs))[:20_000]]
    with torch.no_grad():
        for depth, layer in enumerate(stack.linears()):
            below = stack(sample, depth).cpu()
            axes = torch.linalg.eigh((below.T @ below).double()).eigenvectors.T.flip(0).float()
            kept = min(layer.out_features, layer.in_features)
            # A random rotation spreads the variance evenly, so that no unit saturates.
            spread = torch.nn.init.orthogonal_(torch.empty(layer.out_features, kept))
            layer.weight.copy_(spread @ axes[:kept])
            layer.bias.zero_()
    return stack


def pretrain(stack: Stack, inputs: Tensor, examples: Examples, *, epochs: int) -> None:
    """Teach each layer in turn to rebuild a clean text's values from a typed or masked copy's."""
    sources = torch.cat([torch.arange(examples.clean_count), torch.from_numpy(examples.copied)])
    steps = _steps(len(inputs), epochs, _PRETRAINING_STEPS)
    stack.eval()
    for depth, layer in enumerate(stack.linears()):
        decoder = torch.nn.Linear(layer.out_features, layer.in_features, device=inputs.device)
        decoder.weight.data, decoder.bias.data = layer.weight.data.T.clone(), decoder.bias.data * 0
        losses = _denoising_losses(stack, depth, decoder, inputs, sources, steps)
        descend([*layer.parameters(), *decoder.parameters()], losses, rate=_PRETRAINING_RATE, steps=steps)


def fine_tune(stack: Stack, inputs: Tensor, examples: Examples, described: Links, *, epochs: int) -> None:
    """Draw each description or name towards the mean of its term's others, and away from other terms'."""
    steps = _steps(len(described.texts) + examples.term_count, epochs, _TUNING_STEPS)
    episodes = _episodes(examples, described, steps)
    losses = (_matching_loss(stack, inputs[texts], terms.to(inputs.device)) for texts, terms in episodes)
    descend(stack.train().parameters(), losses, rate=_TUNING_RATE, steps=steps)
    stack.eval()


def codes(stack: Stack, inputs: Tensor) -> Floats:
    with torch.no_grad():
        return np.concatenate(
            [functional.normalize(stack(part)).cpu().numpy() for part in inputs.split(8192)]
        )


def _steps(count: int, epochs: int, bounds: tuple[int, int]) -> int:
    return int(np.clip(count * epochs // _BATCH, *bounds))


def _denoising_losses(
    stack: Stack, depth: int, decoder: torch.nn.Linear, inputs: Tensor, sources: Tensor, steps: int
) -> Iterator[Tensor]:
    for _ in bar(f"Pre-training layer {depth + 1}", range(steps), unit="steps"):
        rows = torch.randint(len(inputs), (_BATCH,))
        with torch.no_grad():
            noisy, clean = stack(inputs[rows], depth), stack(inputs[sources[rows]], depth)
            noisy *= (torch.rand_like(noisy) > _MASKED) / (1 - _MASKED)
        rebuilt = decoder(stack.activation(stack.layers[depth](noisy)))
        yield (rebuilt - clean).square().sum(1).mean()


def _episodes(examples: Examples, described: Links, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Batches of a few texts of each of some terms, as the texts and each one's place among the terms."""
    random = np.random.default_rng(int(torch.randint(2**31, ())))
    names = np.arange(examples.term_count)
    terms = np.concatenate([names, described.terms])
    texts = np.concatenate([names, described.texts])
    sizes = np.bincount(terms)
    batches = int(np.ceil(np.minimum(sizes, _TEXTS_OF_A_TERM).sum() / _BATCH))
    batches = min(batches, examples.term_count // 2)
    for step in bar("Fine-tuning", range(steps), unit="steps"):
        if step % batches == 0:
            copies = np.arange(len(examples.texts))
            order = random.permutation(len(examples.copied))
            copies[examples.copied[order]] = examples.clean_count + order
            places = random.permutation(examples.term_count)[terms]
            order = np.lexsort((random.random(len(terms)), places))
            places = places[order]
            drawn = np.arange(len(order)) - np.searchsorted(places, places) < _TEXTS_OF_A_TERM
            places, chosen = places[drawn], texts[order][drawn]
            chosen = np.where(random.random(len(chosen)) < _TYPED_SHARE, copies[chosen], chosen)
            cuts = np.searchsorted(places, np.linspace(0, examples.term_count, batches + 1).astype(int))
        batch = slice(cuts[step % batches], cuts[step % batches + 1])
        yield torch.from_numpy(chosen[batch]), torch.from_numpy(places[batch] - places[batch][0])


def _matching_loss(stack: Stack, values: Tensor, terms: Tensor) -> Tensor:
    coded = functional.normalize(stack(values))
    sums = coded.new_zeros(int(terms[-1]) + 1, coded.shape[1]).index_add(0, terms, coded)
    likeness = coded @ functional.normalize(sums).T
    to_others = (coded * functional.normalize(sums[terms] - coded)).sum(1, keepdim=True)
    logits = _SHARPNESS * likeness.scatter(1, terms[:, None], to_others)
    return functional.cross_entropy(logits, terms) + stack.penalty()
