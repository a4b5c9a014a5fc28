"""From torch to ONNX."""

import logging
import math
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor

from serendex_models.terms.runtime import Floats
from serendex_models.terms.train.network import Stack

_LEAST_FOR_INT8 = 50_000
_OPSET, _IR_VERSION = 18, 9


def network_graph(
    stack: Stack,
    output: Floats,
    *,
    table: Tensor,
    bias: Tensor,
    sentence: Tensor | None = None,
    unit_bias: Floats | None = None,
) -> bytes:
    """A trained network as it is stored: one query in, and a score for each row of `output` out.

    `table`, `sentence` and `bias` together are the first layer of `stack`. Word features are a few rows of
    `table`, so that layer costs nothing for those that are absent. The graph is written node by node, since
    torch's exporter takes seconds and gigabytes for a large output layer.
    """
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def apply(operator: str, *operands: Any, **attributes: Any) -> str:
        """Adds a node, and names its result. An operand is such a name, or an array."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                array = operand.detach().cpu().numpy() if isinstance(operand, Tensor) else operand
                constants.append(numpy_helper.from_array(np.asarray(array), f"constant{len(constants)}"))
            names.append(operand if isinstance(operand, str) else constants[-1].name)
        result = f"{operator}{len(nodes)}"
        nodes.append(helper.make_node(operator, names, [result], name=result, **attributes))
        return result

    inputs = [
        helper.make_tensor_value_info("features", TensorProto.INT64, ["count"]),
        helper.make_tensor_value_info("values", TensorProto.FLOAT, ["count"]),
    ]
    activation = stack.activation.__name__.capitalize()
    # Features past the table's end all take its last row, which is zeros.
    padded = torch.cat([table, torch.zeros_like(table[:1])])
    rows = apply("Gather", padded, apply("Min", "features", np.int64(len(table))))
    code = apply("Add", apply("MatMul", apply("Unsqueeze", "values", np.zeros(1, np.int64)), rows), bias)
    if sentence is not None:
        inputs.append(helper.make_tensor_value_info("sentence", TensorProto.FLOAT, [1, len(sentence)]))
        code = apply("Add", code, apply("MatMul", "sentence", sentence))
    code = apply(activation, code)
    for layer in stack.linears()[1:]:
        code = apply(activation, apply("Add", apply("MatMul", code, layer.weight.T), layer.bias))
    if stack.design.method == "default":
        code = apply("LpNormalization", code, axis=1)
    scores = apply("MatMul", code, output.T)
    if unit_bias is not None:
        apply("Add", scores, unit_bias)
    nodes[-1].output[0] = "units"
    units = helper.make_tensor_value_info("units", TensorProto.FLOAT, [1, len(output)])
    graph = helper.make_graph(nodes, "terms", inputs, [units], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return _to_int8(model, least=_LEAST_FOR_INT8)


def encoder_graph(module: torch.nn.Module, example: Tensor) -> bytes:
    """`module` takes `tokens`, of shape (texts, length), and `example` is such a batch."""
    with _quietly():
        program = torch.onnx.export(
            module.cpu().eval(),
            (example,),
            dynamic_shapes=({0: "texts", 1: "length"},),
            input_names=["tokens"],
            output_names=["vectors"],
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # They are stack traces, with the paths of the machine that trained.
    del model.graph.value_info[:]  # The quantiser works shapes out again, and fails on these.
    return _to_int8(model)


def _to_int8(model: onnx.ModelProto, *, least: int = 0) -> bytes:
    """Stores the tables of `least` numbers or more in a quarter of the space, which also runs faster."""
    large = {table.name for table in model.graph.initializer if math.prod(table.dims) >= least}
    nodes = [node.name for node in model.graph.node if large.intersection(node.input)]
    if not nodes:
        return bytes(model.SerializeToString())
    with tempfile.TemporaryDirectory() as folder, _quietly():
        target = Path(folder) / "int8.onnx"
        quantize_dynamic(
            model,
            target,
            op_types_to_quantize=["MatMul", "Gather"],
            nodes_to_quantize=nodes,
            per_channel=True,
            reduce_range=True,  # Full-range weights overflow on processors that lack VNNI.
        )
        return target.read_bytes()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser warn of things that neither we nor the user can act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
