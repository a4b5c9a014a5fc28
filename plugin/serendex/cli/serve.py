"""`serve`."""

from pathlib import Path
from typing import Any

import click

from serendex.cli.options import Connect, cluster_options

_PATH = click.Path(path_type=Path)


@click.command()
@click.option(
    "--terms", type=_PATH, metavar="DIR", help="A terms model, for /suggest and to rescue searches."
)
@click.option("--blocked", type=_PATH, metavar="FILE", help="Terms never to suggest, one a line.")
@click.option("--synonyms", type=_PATH, metavar="FILE", help="Synonyms in Solr's format.")
@click.option(
    "--descriptions", is_flag=True, help="Send each suggestion with the training text that it matched."
)
@click.option("--surprise", type=_PATH, metavar="DIR", help="A surprise model, for /explain and /score.")
@click.option("--index", metavar="NAME", help="The one index or alias for /search, /discover and /similar.")
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME",
    help="A field to search and return. [default: those scored]",
)
@click.option("--show", multiple=True, help="Another field to return.")
@click.option("--facet", "facets", multiple=True, metavar="NAME", help="A field that callers may filter by.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000)
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name that the service goes by.")
@click.option(
    "--allow-origin", "origins", multiple=True, metavar="URL", help="A site whose pages may call it."
)
@cluster_options
def serve(*, cluster: Connect, host: str, port: int, **options: Any) -> None:
    """Serve suggestions, boosted search and the search page over HTTP.

    Give any of --terms, --index and --surprise. Options that name a field, host or origin can be repeated.
    """
    from serendex.service.server import serve
    from serendex.service.settings import Settings

    serve(Settings(cluster=cluster() if options["index"] else None, **options), host=host, port=port)
