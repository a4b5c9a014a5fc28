"""What the caller asks of a job."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from serendex_models.errors import InputError
from serendex_models.sampling import refuse_lone_string

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

NEW_VERSIONS = "new-versions"
NEW_EMBEDDINGS = "new-embeddings"
LOST_UPDATES = "lost-updates"
SIDE_EFFECTS = (NEW_VERSIONS, NEW_EMBEDDINGS, LOST_UPDATES)
"""A job avoids these, or else refuses to run, unless the caller allows them."""


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """See `reindex` for the meaning of each."""

    rate: float | None
    max_block: float
    model: "SurpriseModel | None"
    allow: Collection[str]

    def __post_init__(self) -> None:
        for name, value in (("rate", self.rate), ("max_block", self.max_block)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"`{name}` is {value:g}; give a number above 0")
        refuse_lone_string(self.allow, "allow")
        if unknown := sorted(set(self.allow) - set(SIDE_EFFECTS)):
            raise InputError(f"`allow` has {unknown[0]}; choose from {', '.join(SIDE_EFFECTS)}")

    @property
    def keeps_versions(self) -> bool:
        return NEW_VERSIONS not in self.allow

    @property
    def sends_partial_updates(self) -> bool:
        """They run no pipeline, and they raise the version."""
        return self.model is not None and not self.keeps_versions
