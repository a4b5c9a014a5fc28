"""The entry point: finds each command by name, and turns errors into one line."""

import errno
import gc
import logging
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from serendex_models.errors import SerendexError

# Training keeps millions of objects. At Python's default of 700, a tenth of its time goes to the collector.
_OBJECTS_PER_COLLECTION = 100_000


class _Commands(click.Group):
    """Imports a command's module only when that command is asked for."""

    def __init__(self, *arguments: Any, places: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._places = places

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._places:
            return None
        module, name = self._places[cmd_name].rsplit(".", 1)
        command: click.Command = getattr(import_module(f"serendex.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SerendexError as error:
            command = self.get_command(ctx, ctx.invoked_subcommand or "")
            raise click.ClickException(_with_flags(" ".join(str(error).splitlines()), command)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # `| head`, which click ends quietly
                raise
            subject = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{subject}{error.strerror or error}") from error


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        ctx = click.get_current_context(silent=True)
        click.echo(_with_flags(self.format(record), ctx.command if ctx else None), err=True)


def _with_flags(message: str, command: click.Command | None) -> str:
    """The library names its parameters in backticks. The user of a command knows them as options."""
    for parameter in command.params if command else ():
        if isinstance(parameter, click.Option):
            flag = parameter.opts[-1]
            for name in (parameter.name, flag.lstrip("-").replace("-", "_")):
                message = message.replace(f"`{name}`", flag)
    return message


train = _Commands(
    "train",
    help="Train a surprise model or a term model.",
    places={"surprise": "train.surprise.train_surprise", "terms": "train.terms.train_terms"},
)


@click.group(
    "serendex",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
    places={
        "demo": "demo.demo",
        "train": "main.train",
        "evaluate": "evaluate.command.evaluate",
        "score": "surprise.score",
        "explain": "surprise.explain",
        "suggest": "terms.suggest",
        "install": "install.install",
        "uninstall": "install.uninstall",
        "status": "install.status",
        "load": "load.load",
        "reindex": "reindex.reindex",
        "search": "search.search",
        "boost": "search.boost",
        "discover": "search.discover",
        "similar": "search.similar",
        "serve": "serve.serve",
        "review": "review.review",
    },
)
@click.version_option(package_name="serendex", message="serendex %(version)s")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def main(quiet: bool) -> None:
    """Surprise-boosted search and term suggestion for Elasticsearch and OpenSearch."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    log = logging.getLogger("serendex")
    log.handlers = [_StandardError()]
    log.propagate = False
    log.setLevel(logging.WARNING if quiet else logging.INFO)
