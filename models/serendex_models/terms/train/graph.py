"""A trained network in the form in which it is stored: one query in, a score for each output unit out."""

import numpy as np
import torch
from torch import Tensor

from serendex_models.terms.runtime import Floats
from serendex_models.terms.train.export import to_int8, to_onnx
from serendex_models.terms.train.network import Stack

_LEAST_FOR_INT8 = 50_000


class Served(torch.nn.Module):
    """Word features are a few rows of `table`, so the first layer costs nothing for those that are absent.

    `table`, `sentence` and `bias` together are the first layer of `stack`. `output` is units by code.
    """

    def __init__(
        self, stack: Stack, output: Floats, *, table: Tensor, bias: Tensor, sentence: Tensor | None = None
    ) -> None:
        super().__init__()
        self.upper = torch.nn.ModuleList(stack.cpu().linears()[1:])
        self.activation = stack.activation
        self.unit_length = stack.design.method == "default"
        # Features past the table's end all take its last row, which is zeros.
        self.table = _fixed(torch.cat([table, torch.zeros_like(table[:1])]))
        self.bias = _fixed(bias)
        self.sentence = None if sentence is None else _fixed(sentence)
        self.output = _fixed(torch.from_numpy(np.ascontiguousarray(output.T)))

    def forward(self, features: Tensor, values: Tensor, sentence: Tensor | None = None) -> Tensor:
        rows = torch.nn.functional.embedding(features.clamp(max=len(self.table) - 1), self.table)
        code = values[None] @ rows + self.bias
        if sentence is not None and self.sentence is not None:
            code = code + sentence @ self.sentence
        code = self.activation(code)
        for layer in self.upper:
            code = self.activation(layer(code))
        return (torch.nn.functional.normalize(code) if self.unit_length else code) @ self.output

    def exported(self) -> bytes:
        inputs = {
            "features": (torch.zeros(3, dtype=torch.int64), {0: "count"}),
            "values": (torch.ones(3), {0: "count"}),
        }
        if self.sentence is not None:
            inputs["sentence"] = torch.ones(1, len(self.sentence)), {}
        return to_int8(to_onnx(self, inputs, "units"), least=_LEAST_FOR_INT8)


def _fixed(values: Tensor) -> torch.nn.Parameter:
    return torch.nn.Parameter(values.detach().cpu().contiguous(), requires_grad=False)
