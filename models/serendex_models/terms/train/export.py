"""From torch to ONNX."""

import logging
import math
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic


def to_onnx(
    module: torch.nn.Module, inputs: Mapping[str, tuple[torch.Tensor, dict[int, str]]], output: str
) -> bytes:
    """`inputs` gives each argument of the module an example, and names for the axes whose size varies."""
    with _quietly():
        program = torch.onnx.export(
            module.cpu().eval(),
            tuple(example for example, _ in inputs.values()),
            dynamic_shapes=tuple(axes for _, axes in inputs.values()),
            input_names=list(inputs),
            output_names=[output],
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of the machine that trained
    del graph.graph.value_info[:]  # the quantiser works shapes out again, and trips over these
    return bytes(graph.SerializeToString())


def to_int8(graph: bytes, *, least: int = 0) -> bytes:
    """Stores the tables of `least` numbers or more in a quarter of the space, which also runs faster."""
    model = onnx.load_from_string(graph)
    large = {table.name for table in model.graph.initializer if math.prod(table.dims) >= least}
    nodes = [node.name for node in model.graph.node if large.intersection(node.input)]
    if not nodes:
        return graph
    with tempfile.TemporaryDirectory() as folder, _quietly():
        target = Path(folder) / "int8.onnx"
        quantize_dynamic(
            model,
            target,
            op_types_to_quantize=["MatMul", "Gather"],
            nodes_to_quantize=nodes,
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on processors that lack VNNI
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
