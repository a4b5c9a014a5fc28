"""The service's requests and replies, from which its OpenAPI description is made."""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from serendex.service.settings import MAX_OFFSET, MAX_PAGE, MAX_QUERY, MAX_STRENGTH, MAX_TEXTS

Words = Annotated[str, Query(max_length=MAX_QUERY, description="Plain words, never query syntax.")]
Size = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Query(ge=0, le=MAX_OFFSET)]
Strength = Annotated[
    float,
    Query(ge=-MAX_STRENGTH, le=MAX_STRENGTH, description="0 is plain; below 0, ordinary hits come first."),
]
Explain = Annotated[bool, Query(description="Add each hit's clashing words, if a surprise model is served.")]


class Problem(BaseModel):
    detail: str


class Suggestion(BaseModel):
    term: str
    confidence: float
    description: str | None = Field(None, description="The description that matched.")
    hits: int | None = Field(None, description="Documents that hold all the term's words; absent if unknown.")


class Suggestions(BaseModel):
    suggestions: list[Suggestion]


class Mark(BaseModel):
    """A clashing word's place in a field's text, in code points."""

    field: str
    start: int
    end: int
    side: int


class Clash(BaseModel):
    marks: list[Mark]
    sides: list[list[str]] = Field(
        description="For each side, the intruder first, the top words of its main topic."
    )


class Hit(BaseModel):
    id: str
    score: float
    surprise: float | None = Field(description="From 0 to 1; null for an unscored document.")
    fields: dict[str, Any]
    clash: Clash | None = None


class Hits(BaseModel):
    total: int
    exact: bool = Field(description="False where there are more matches than `total`.")
    hits: list[Hit]


class Neighbours(Hits):
    origin: Hit


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[str] = Field(max_length=MAX_TEXTS)


class Scores(BaseModel):
    model: str
    scores: list[float]


class About(BaseModel):
    """What this service offers, for its page."""

    suggests: bool
    index: str | None
    installed: bool | None = Field(
        description="Whether the index has a surprise model; null if not yet known."
    )
    fields: list[str]
    show: list[str]
    strength: float


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    cluster: Literal["up", "down"] | None = None
    models: dict[str, str] = Field({}, description="The id of each model being served.")
