"""The stack of layers, and the loop that trains any part of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from serendex_models.terms.design import Design

Activation = Callable[[Tensor], Tensor]


class Stack(torch.nn.Module):
    """Fully connected layers, each of which is pre-trained as an autoencoder or as a Boltzmann machine."""

    def __init__(self, widths: Sequence[int], activation: Activation, design: Design) -> None:
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*sizes) for sizes in pairwise(widths))
        self.activation = activation
        self.design = design

    def linears(self) -> list[torch.nn.Linear]:
        return [layer for layer in self.layers if isinstance(layer, torch.nn.Linear)]

    def forward(self, values: Tensor, depth: int | None = None) -> Tensor:
        """The code at the top, or after the first `depth` layers."""
        for layer in self.linears()[:depth]:
            values = self.activation(layer(self.drop(values)))
        return values

    def drop(self, values: Tensor) -> Tensor:
        rate = self.design.dropout
        return torch.nn.functional.dropout(values, rate) if rate and self.training else values

    def penalty(self, *others: Tensor) -> Tensor | float:
        weights = [*(layer.weight for layer in self.linears()), *others]
        l1, l2 = self.design.l1, self.design.l2
        total = l1 * sum(weight.abs().sum() for weight in weights) if l1 else 0.0
        return total + (l2 * sum(weight.square().sum() for weight in weights) if l2 else 0.0)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch and keeps its arithmetic to one thread. The caller's own settings come back afterwards.

    The matrices are small, and threads that share one spin while they wait, which on a busy machine makes
    training many times slower. Encoding, which takes most of the time, still uses every core.
    """
    threads = torch.get_num_threads()
    with torch.random.fork_rng(), threadpool_limits(1, "blas"):
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def descend(parameters: Iterable[Tensor], losses: Iterator[Tensor], *, rate: float, steps: int = 0) -> None:
    """One step of Adam for each loss. Given the number of `steps`, the rate falls to nothing over them."""
    optimiser = torch.optim.Adam(parameters, rate, fused=True)
    for step, loss in enumerate(losses):
        if steps:
            optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
