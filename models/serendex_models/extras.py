"""Turn a missing optional dependency into the command that installs it."""

from importlib.util import find_spec

from serendex_models.errors import MissingExtraError

_MODULES = {
    "train": ("onnx", "onnxscript", "sklearn", "tomotopy", "torch", "transformers"),
    "ja": ("fugashi", "unidic_lite"),
    "parquet": ("pyarrow",),
    "local": ("rattler",),
}


def require(extra: str, purpose: str) -> None:
    """Raise unless `extra` is installed. Nothing is imported, so the check costs no start-up time."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise MissingExtraError(f"{purpose} needs {', '.join(missing)}: pip install 'serendex[{extra}]'")
