"""`demo`."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from serendex.cli.options import Connect, cluster_options
from serendex.cli.output import print_table
from serendex.cli.search import LIFTED_NOTE, marked_surprise

if TYPE_CHECKING:
    from serendex.demo.preparation import Demo
    from serendex_indexer.cluster.connection import Cluster

_QUERY = "potato chips"
_TYPED = (
    "gluten free br",
    "chiken nugets",
    "fizzy sweet drink",
    "spread made from chickpeas",
    "frozen treat on a stick",
)
_ROWS = 8


@click.command()
@click.option("--serve/--no-serve", default=True, help="Serve the search page, or exit after printing.")
@click.option("--host", default="127.0.0.1", help="The address that the page is served on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="The page's port.")
@click.option("--encoder", default="auto", help="The models' pretrained encoder: a name, a folder or none.")
@cluster_options
@click.pass_context
def demo(ctx: click.Context, serve: bool, host: str, port: int, encoder: str, cluster: Connect) -> None:
    """Try Serendex on 264,000 real food names.

    It starts a local OpenSearch, unless --url or --cloud-id names a cluster, where it fills the index
    serendex-demo. Models and data are kept for the next run.
    """
    from serendex.demo.preparation import INDEX, Demo
    from serendex.service import server
    from serendex.service.settings import Settings
    from serendex_indexer.cluster.connection import connect
    from serendex_indexer.cluster.local import LocalEngine
    from serendex_models.cache import cache_folder
    from serendex_models.extras import require
    from serendex_models.progress import log

    foods = Demo(cache_folder() / "demo")
    # What can fail at once comes before the minutes of training.
    if not foods.trained:
        require("train", "the demo")
    if serve:
        server.listen(host, port).close()
    with ExitStack() as stack:
        if ctx.params["url"] or ctx.params["cloud_id"]:
            target = cluster()
            log.info("Using %s", target.engine)
        else:
            log.info("Starting a local OpenSearch; the demo's files are in %s", foods.folder)
            target = connect(stack.enter_context(LocalEngine(folder=foods.folder / "engine")).url)
        foods.train(encoder=None if encoder == "none" else encoder)
        foods.fill(target)
        _show_highest(target, INDEX)
        _show_searches(target, INDEX)
        _show_suggestions(foods)
        if serve:
            settings = Settings(
                terms=foods.terms,
                surprise=foods.surprise,
                cluster=target,
                index=INDEX,
                fields=("title",),
                show=("category",),
            )
            server.serve(settings, host=host, port=port)


def _show_highest(cluster: "Cluster", index: str) -> None:
    from serendex_indexer.cluster.reading import search

    body = {"size": _ROWS, "sort": [{"surprise.score": "desc"}, "id"], "_source": ["title", "category"]}
    foods = [hit["_source"] for hit in search(cluster, index, body)["hits"]["hits"]]
    click.echo()
    print_table(["The most surprising foods", "Category"], ([one["title"], one["category"]] for one in foods))


def _show_searches(cluster: "Cluster", index: str) -> None:
    from serendex.query.search import search

    plain = search(cluster, _QUERY, index=index, strength=0)
    placed = search(cluster, _QUERY, index=index)
    click.echo(f'\nSearch for "{_QUERY}"\n')
    print_table(
        ["Plain", "Surprise", "With Serendex", "Surprise"],
        (
            [a.text, a.surprise, b.text, marked_surprise(b)]
            for a, b in zip(plain.hits, placed.hits, strict=True)
        ),
    )
    click.echo(LIFTED_NOTE)


def _show_suggestions(foods: "Demo") -> None:
    from serendex_models.terms.suggester import Suggester

    suggest = Suggester.load(foods.terms).suggest
    click.echo()
    print_table(
        ["Typed", "Suggestions"],
        ([text, ", ".join(found.term for found in suggest(text, top=4))] for text in _TYPED),
    )
    click.echo()
