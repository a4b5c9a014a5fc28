"""Chooses a pretrained sentence encoder, fetches it and exports it."""

from dataclasses import dataclass

import torch
import transformers

from serendex_models.errors import InputError
from serendex_models.pretrained import MULTILINGUAL, fetch
from serendex_models.progress import log
from serendex_models.terms.train.export import to_int8, to_onnx

_MAX_TOKENS = 128
_MIDDLE_WEIGHT = 0.7


@dataclass(frozen=True)
class Exported:
    name: str
    graph: bytes
    tokenizer: str


class Pooled(torch.nn.Module):
    """The mean of the last layer. With `wording`, a middle layer's too, which remembers more of the words."""

    def __init__(self, transformer: torch.nn.Module, *, wording: bool) -> None:
        super().__init__()
        self.transformer, self.wording = transformer, wording

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        layers = self.transformer(input_ids=tokens, output_hidden_states=True).hidden_states
        last, middle = (
            torch.nn.functional.normalize(layer.mean(1), dim=-1)
            for layer in (layers[-1], layers[(len(layers) - 1) * 2 // 3])
        )
        return torch.cat([last, _MIDDLE_WEIGHT * middle], dim=-1) if self.wording else last


def export_encoder(name: str, *, wording: bool = False) -> Exported:
    """`name` is a model on Hugging Face, or a folder that holds one."""
    log.info("Preparing the encoder %s", name)
    tokenizer = fetch(transformers.AutoTokenizer, name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    transformer = fetch(transformers.AutoModel, name, attn_implementation="eager").float()
    example = torch.tensor([tokenizer.encode("an example of a text").ids] * 2)
    try:
        graph = to_onnx(
            Pooled(transformer, wording=wording), {"tokens": (example, {0: "texts", 1: "length"})}, "vectors"
        )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(f"{name} cannot be exported as an encoder; name one like {MULTILINGUAL}") from error
    return Exported(name, to_int8(graph), tokenizer.to_str())
