"""`evaluate`, which hands over to the command for the kind of model that it is given."""

import click

from serendex.cli.evaluate.surprise import evaluate_surprise
from serendex.cli.evaluate.terms import evaluate_terms

_BY_KIND = {"surprise": evaluate_surprise, "terms": evaluate_terms}


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def evaluate(ctx: click.Context, arguments: tuple[str, ...]) -> None:
    """Measure a model on your data, and write an HTML report."""
    from serendex_models.folder import read_manifest

    if not arguments or set(arguments) & set(ctx.help_option_names):
        for kind in [kind for kind in _BY_KIND if kind in arguments[:1]] or _BY_KIND:
            help_text = _BY_KIND[kind].get_help(click.Context(_BY_KIND[kind], ctx.parent, "evaluate"))
            click.echo(f"With a {kind} model:\n\n{help_text}\n")
        return
    if arguments[0].startswith("-"):
        raise click.UsageError("name the model's folder first: serendex evaluate DIR FILE [OPTIONS]")
    command = _BY_KIND[read_manifest(arguments[0]).kind]
    with command.make_context("evaluate", list(arguments), ctx.parent) as inner:
        command.invoke(inner)
