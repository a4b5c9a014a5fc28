"""What a service offers, and the limits on what callers may ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from serendex_indexer.cluster.connection import Client
from serendex_models.errors import InputError
from serendex_models.folder import Location

MAX_QUERY = 1000  # Characters. The search box stops at the same length.
MAX_EXPLAINED = 5000  # Characters. Even as escaped Japanese they fit in MAX_HEAD.
MAX_PAGE = 100
MAX_OFFSET = 1000
MAX_SUGGESTIONS = 50
MAX_STRENGTH = 10
MAX_TEXTS = 1000
MAX_BODY = 1 << 20  # Bytes.
MAX_HEAD = 1 << 16  # Bytes of request line and headers.
MAX_CONNECTIONS = 1000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each of `terms`, `surprise` and `index` adds its own routes.

    `blocked` is a file of terms never to suggest. `descriptions` sends training text out, so it starts off.
    `fields` are searched and returned, and `show` are returned too. `origins` may call from a browser, and
    `hosts` are the names, besides the local ones, under which the service is reached.
    """

    terms: Location | None = None
    blocked: Location | None = None
    descriptions: bool = False
    surprise: Location | None = None
    cluster: Client = None
    index: str | None = None
    fields: Sequence[str] = ()
    show: Sequence[str] = ()
    origins: Sequence[str] = ()
    hosts: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.terms or self.surprise or self.index):
            raise InputError("there is nothing to serve; give --terms DIR, --index NAME or --surprise DIR")
        if (self.fields or self.show) and not self.index:
            raise InputError("--field and --show name fields of an index; give --index NAME too")
        if (self.blocked or self.descriptions) and not self.terms:
            raise InputError("--blocked and --descriptions are about suggestions; give --terms DIR too")
        for origin in self.origins:
            scheme, _, rest = origin.partition("://")
            if origin != "*" and (scheme not in ("http", "https") or not rest or "/" in rest):
                raise InputError(
                    f"{origin} is not an origin; write it like https://shop.example, with no path"
                )
        for host in self.hosts:
            if "/" in host or host.count(":") == 1:
                raise InputError(f"{host} is not a host name; write it like search.example, with no port")
