"""From torch to ONNX."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from serendex_models.terms.encoder import TAKES_BATCHES
from serendex_models.terms.runtime import Floats
from serendex_models.terms.train.network import Stack

_LEAST_FOR_INT8 = 50_000
# Full-range weights overflow in a product on processors that lack VNNI.
_LARGEST_WEIGHT, _LARGEST_ROW_VALUE = 64, 127
_ROW_CONSTANTS = {
    "last_axis": np.array([-1]),
    "least_size": np.float32(1e-12),
    "step": np.float32(1 / _LARGEST_ROW_VALUE),
    "zero_point": np.uint8(128),
}
_OPSET, _IR_VERSION = 18, 9
_RUNTIME_DOMAIN = "com.microsoft"  # onnxruntime's own operators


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
    return _to_int8(model)


def encoder_graph(module: torch.nn.Module, example: Tensor) -> bytes:
    """`module` takes padded `tokens`, of shape (texts, length), and `example` is such a batch."""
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
    helper.set_model_props(model, {TAKES_BATCHES: "true"})
    return _to_int8(model)


def _to_int8(model: onnx.ModelProto) -> bytes:
    """Stores the large tables in a quarter of the space, which also runs faster.

    Each row of a product's input gets a scale of its own. onnxruntime's `quantize_dynamic` gives all rows
    one, so there a large value costs the other rows their precision, and a text depends on its batch.
    """
    graph = model.graph
    tables = {
        table.name: table
        for table in graph.initializer
        if table.data_type == TensorProto.FLOAT
        and len(table.dims) == 2
        and math.prod(table.dims) >= _LEAST_FOR_INT8
    }
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in _ROW_CONSTANTS.items()
    )
    nodes: list[onnx.NodeProto] = []
    quantised_inputs: set[str] = set()

    def quantise(name: str, result: str, largest: int, axis: int | None) -> tuple[str, str]:
        values = numpy_helper.to_array(tables[name])
        scale = np.maximum(np.abs(values).max(axis), 1e-12) / np.float32(largest)
        for suffix, array in {"int8": np.rint(values / scale).astype(np.int8), "scale": scale}.items():
            graph.initializer.append(numpy_helper.from_array(np.asarray(array), f"{result}.{suffix}"))
        return f"{result}.int8", f"{result}.scale"

    for node in graph.node:
        out = node.output[0]
        if node.op_type == "MatMul" and node.input[1] in tables:
            given = node.input[0]
            weights, scale = quantise(node.input[1], out, _LARGEST_WEIGHT, axis=0)
            if given not in quantised_inputs:
                quantised_inputs.add(given)
                nodes += _quantise_rows(given)
            operands = [f"{given}.uint8", weights, "step", scale, "zero_point"]
            nodes += [
                helper.make_node("MatMulIntegerToFloat", operands, [f"{out}.unit"], domain=_RUNTIME_DOMAIN),
                helper.make_node("Mul", [f"{out}.unit", f"{given}.size"], [out]),
            ]
        elif node.op_type == "Gather" and node.input[0] in tables:
            node.input[0], scale = quantise(node.input[0], out, _LARGEST_ROW_VALUE, axis=None)
            node.output[0] = f"{out}.rows"
            nodes += [node, helper.make_node("DequantizeLinear", [f"{out}.rows", scale], [out])]
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [table for table in graph.initializer if table.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))
    return bytes(model.SerializeToString())


def _quantise_rows(name: str) -> list[onnx.NodeProto]:
    """Nodes that give `name.size`, each row's largest magnitude, and `name.uint8`, the rows divided by it."""
    return [
        helper.make_node("Abs", [name], [f"{name}.abs"]),
        helper.make_node("ReduceMax", [f"{name}.abs", "last_axis"], [f"{name}.max"]),
        helper.make_node("Add", [f"{name}.max", "least_size"], [f"{name}.size"]),
        helper.make_node("Reciprocal", [f"{name}.size"], [f"{name}.inverse"]),
        helper.make_node("Mul", [name, f"{name}.inverse"], [f"{name}.scaled"]),
        helper.make_node("QuantizeLinear", [f"{name}.scaled", "step", "zero_point"], [f"{name}.uint8"]),
    ]


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of things that neither we nor the user can act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
