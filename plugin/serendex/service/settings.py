"""What a service offers, and the limits on what callers may ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from serendex_indexer.cluster.connection import Client
from serendex_models.errors import InputError
from serendex_models.folder import Location
from serendex_models.sampling import refuse_lone_string

MAX_QUERY = 1000  # Characters. The search box stops at the same length.
MAX_EXPLAINED = 5000  # Characters. Even as escaped Japanese they fit in MAX_HEAD.
MAX_PAGE = 100
MAX_OFFSET = 1000
MAX_SUGGESTIONS = 50
MAX_EXTRAS = 10  # Documents, and scopes, beside the suggestions.
MAX_FACET_VALUES = 20
MAX_STRENGTH = 10
MAX_TEXTS = 1000
MAX_BODY = 1 << 20  # Bytes.
MAX_HEAD = 1 << 16  # Bytes of request line and headers.
MAX_CONNECTIONS = 4096  # A few for each of a thousand people who type at once.
HEAD_SECONDS = 5.0  # For a request's line and headers to arrive, and between requests.


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to serve. Each of `terms`, `surprise` and `index` adds its own routes.

    Args:
        terms: A terms model's folder, for /suggest and for rescuing searches.
        blocked: A file of terms never to suggest, one a line.
        synonyms: A file of synonyms in Solr's format.
        descriptions: Whether to send each suggestion with the training text that it matched.
        surprise: A surprise model's folder, for /explain, /score and the marks on hits.
        cluster: A client, a connection or a URL. By default, the one that the environment names.
        index: The one index or alias that callers can search.
        fields: The fields to search and return. By default, those that the installed model scores.
        show: Further fields to return.
        facets: The keyword fields that callers may filter by.
        origins: The sites whose pages may call the service.
        hosts: The names, besides the local ones, under which the service is reached.

    Raises:
        InputError: There is nothing to serve, or the settings contradict each other.
    """

    terms: Location | None = None
    blocked: Location | None = None
    synonyms: Location | None = None
    descriptions: bool = False
    surprise: Location | None = None
    cluster: Client = None
    index: str | None = None
    fields: Sequence[str] = ()
    show: Sequence[str] = ()
    facets: Sequence[str] = ()
    origins: Sequence[str] = ()
    hosts: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("fields", "show", "facets", "origins", "hosts"):
            refuse_lone_string(getattr(self, name), name)
        if not (self.terms or self.surprise or self.index):
            raise InputError("there is nothing to serve; give `terms`, `index` or `surprise`")
        if (self.fields or self.show or self.facets) and not self.index:
            raise InputError("`fields`, `show` and `facets` name fields of an index; give `index` too")
        if (self.blocked or self.synonyms or self.descriptions) and not self.terms:
            raise InputError(
                "`blocked`, `synonyms` and `descriptions` are about suggestions; give `terms` too"
            )
        for origin in self.origins:
            scheme, _, rest = origin.partition("://")
            if origin != "*" and (scheme not in ("http", "https") or not rest or "/" in rest):
                raise InputError(
                    f"{origin} is not an origin; write it like https://shop.example, with no path"
                )
        for host in self.hosts:
            if "/" in host or host.count(":") == 1:
                raise InputError(f"{host} is not a host name; write it like search.example, with no port")
