"""The service's requests and replies, from which its OpenAPI description is made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from serendex.query.understanding import Rescue
from serendex.service import settings
from serendex_indexer.multiplier import STRENGTH

_MAX_ID = 512  # The engines' own limit.

Words = Annotated[str, Field(max_length=settings.MAX_QUERY, description="Plain words, never query syntax.")]
Understand = Annotated[bool, Field(description="Add other spellings of `q`, its corrections and its terms.")]
Facets = Annotated[
    list[Annotated[str, Field(max_length=settings.MAX_QUERY)]],
    Field(
        max_length=settings.MAX_FACET_VALUES,
        description="`field:value`, for a field named by `--facet`. Values of one field are alternatives.",
    ),
]
Strength = Annotated[
    float,
    Field(
        ge=-settings.MAX_STRENGTH,
        le=settings.MAX_STRENGTH,
        description="0 is plain; below 0, ordinary hits come first.",
    ),
]


class Parameters(BaseModel):
    """An unknown parameter is refused: a caller who sends `filter` must not believe that it was applied."""

    model_config = ConfigDict(extra="forbid")


class SuggestQuery(Parameters):
    q: Words = ""
    top: int = Field(5, ge=1, le=settings.MAX_SUGGESTIONS)
    min_confidence: float | None = Field(None, ge=0, le=1, description="By default, none if nothing fits.")
    counts: bool = Field(False, description="Add each term's hits, if the cluster is quick.")
    facet: Facets = []
    documents: int = Field(0, ge=0, le=settings.MAX_EXTRAS, description="Add the first term's best hits.")
    scopes: int = Field(0, ge=0, le=settings.MAX_EXTRAS, description="Add its commonest facet values.")


class HitsQuery(Parameters):
    size: int = Field(10, ge=1, le=settings.MAX_PAGE)
    offset: int = Field(0, ge=0, le=settings.MAX_OFFSET)
    explain: bool = Field(False, description="Add each hit's clashing words, if a surprise model is served.")


class SearchQuery(HitsQuery):
    q: Words = ""
    strength: Strength = STRENGTH
    rescue: Understand = True
    facet: Facets = []


class DiscoverQuery(HitsQuery):
    q: Words = ""
    seed: int | None = Field(None, description="Each seed gives another selection.")
    rescue: Understand = True
    facet: Facets = []


class SimilarQuery(HitsQuery):
    id: str = Field(min_length=1, max_length=_MAX_ID)
    within: str | None = Field(None, max_length=_MAX_ID, description="The `index` of the hit with that id.")
    strength: Strength = 0


class ExplainQuery(Parameters):
    q: str = Field(max_length=settings.MAX_EXPLAINED)


class Texts(Parameters):
    texts: list[str] = Field(max_length=settings.MAX_TEXTS)


class Problem(BaseModel):
    detail: str


class SuggestedTerm(BaseModel):
    term: str
    confidence: float
    kind: Literal["completion", "correction", "prediction"]
    description: str | None = Field(None, description="The description that matched.")
    hits: int | None = Field(None, description="Documents that hold all the term's words; absent if unknown.")


class Scope(BaseModel):
    """A term within one value of a facet, as in "dishwasher in Appliances"."""

    term: str
    facet: str
    value: str
    hits: int


class Mark(BaseModel):
    """A clashing word's place in a field's text, in code points."""

    field: str
    start: int
    end: int
    side: int


class Clash(BaseModel):
    marks: list[Mark]
    names: list[str] = Field(description="The two things that clash, the intruder first.")
    sides: list[list[str]] = Field(description="For each of them, the top words of its main topic.")


class HitReply(BaseModel):
    id: str
    index: str = Field(description="The index that holds it. Behind an alias, ids can repeat.")
    score: float
    surprise: float | None = Field(description="From 0 to 1; null for an unscored document.")
    lifted: bool = Field(False, description="Whether `/search` brought it here for its surprise.")
    near: bool = Field(description="Whether it lacks some of the words of a search.")
    fields: dict[str, Any]
    clash: Clash | None = None


class SuggestedDocument(HitReply):
    title: str = Field(description="The text of its first searched field.")


class Suggestions(BaseModel):
    suggestions: list[SuggestedTerm]
    documents: list[SuggestedDocument] = Field([], description="On request, and if the cluster is quick.")
    scopes: list[Scope] = Field([], description="On request, and if the cluster is quick.")


class HitsReply(BaseModel):
    total: int
    exact: bool = Field(description="False where there are more matches than `total`.")
    hits: list[HitReply]


class SearchReply(HitsReply):
    all_words: bool | None = Field(
        description="Whether every hit holds all the words; null with a semantic field."
    )
    rescue: Rescue | None = Field(description="What found the hits, where the words of `q` could not.")
    with_all_words: int = Field(description="How many documents hold all the words. They come first.")
    missing: list[str] = Field(description="The words that no document holds.")
    did_you_mean: str | None = Field(description="A correction that finds more.")


class DiscoverReply(HitsReply):
    more: bool = Field(description="Whether a greater `offset` gives further hits.")


class SimilarReply(HitsReply):
    origin: HitReply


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
    facets: list[str]
    strength: float


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    cluster: Literal["up", "down"] | None = None
    models: dict[str, str] = Field({}, description="The id of each model being served.")
    warning: str | None = None
