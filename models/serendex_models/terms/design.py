"""The choices of network that a user can make."""

from dataclasses import dataclass

from serendex_models.errors import InputError

METHODS = ("default", "paper", "paper-dbn")
_MAX_LAYERS, _MAX_WIDTH = 16, 8_192


@dataclass(frozen=True, kw_only=True)
class Design:
    """The method and the shape of a terms model's network.

    Args:
        method: "default"; "paper", the paper's SdA on binary noun features; or "paper-dbn", its deep belief
            network.
        layers: The widths of the hidden layers. Empty leaves them to the method.
        l1: A sparsity penalty on the weights.
        l2: Weight decay.
        dropout: The share of units left out at each step of fine-tuning.
        pretrain: Whether to pre-train the layers before fine-tuning.
        search: Choose a paper method's other settings by five-fold cross-validation.

    Raises:
        InputError: A value is out of range, or `search` is asked of the default method.
    """

    method: str = "default"
    layers: tuple[int, ...] = ()
    l1: float = 0.0
    l2: float = 0.0
    dropout: float = 0.0
    pretrain: bool = True
    search: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"there is no method {self.method!r}; choose one of {', '.join(METHODS)}")
        if len(self.layers) > _MAX_LAYERS or not all(2 <= width <= _MAX_WIDTH for width in self.layers):
            raise InputError(f"give at most {_MAX_LAYERS} layers, each of 2 to {_MAX_WIDTH:,} units")
        if not all(0 <= value < 1 for value in (self.l1, self.l2, self.dropout)):
            raise InputError("`l1`, `l2` and `dropout` must each be at least 0 and below 1")
        if self.search and self.method == "default":
            raise InputError("`search` is for the paper's methods; name one as `method`, or leave it out")
