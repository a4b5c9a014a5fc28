"""Options that several commands share: which cluster, which rows, and where a report goes."""

import functools
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex_models.errors import saving

if TYPE_CHECKING:
    from serendex.files.rows import FileReader
    from serendex_indexer.cluster.connection import Cluster

Command = Callable[..., Any]
Connect = Callable[[], "Cluster"]

_SAMPLE = 300_000  # Documents read from an index, to bound the time and memory of training.
_CLUSTER_OPTIONS = {
    "url": "The cluster, such as http://localhost:9200. [env: SERENDEX_URL]",
    "cloud_id": "An Elastic Cloud ID, in place of --url. [env: SERENDEX_CLOUD_ID]",
    "api_key": "An encoded API key. Other users can see arguments: prefer [env: SERENDEX_API_KEY]",
    "user": "A user name; its password comes from SERENDEX_PASSWORD. [env: SERENDEX_USER]",
    "ca_file": "The certificate authority to trust, as a PEM file. [env: SERENDEX_CA_FILE]",
}


def cluster_options(command: Command) -> Command:
    """Adds --url and the credentials, and passes `cluster`: a function that connects."""

    @functools.wraps(command)
    def with_cluster(**options: Any) -> Any:
        given = {name: options.pop(name) for name in _CLUSTER_OPTIONS}
        target = given.pop("url")

        @functools.cache
        def cluster() -> "Cluster":
            from serendex_indexer.cluster.connection import connect

            return connect(target, **given)

        return command(cluster=cluster, **options)

    for name, text in reversed(_CLUSTER_OPTIONS.items()):
        click.option(f"--{name.replace('_', '-')}", help=text)(with_cluster)
    return with_cluster


def file_options(command: Command) -> Command:
    """Adds the options that settle how to read a file, and passes `reader`, which applies them."""

    @click.option("--encoding", default="utf-8", callback=_encoding, help="The encoding of text files.")
    @click.option(
        "--delimiter",
        callback=_delimiter,
        help="What separates CSV cells: a character, `tab`, or `none` for one column.",
    )
    @click.option(
        "--quotes/--no-quotes", default=None, help='Whether " encloses CSV cells or is an ordinary character.'
    )
    @click.option(
        "--header-line",
        type=click.IntRange(0, 200),
        help="The line that names the columns, or 0 if none does.",
    )
    @click.option(
        "--rows-in",
        metavar="NAME",
        help="The sheet or JSON list that holds the rows; `.` for the whole JSON.",
    )
    @click.option("--keep-totals", is_flag=True, help="Keep rows that look like a table's totals.")
    @functools.wraps(command)
    def with_reader(**options: Any) -> Any:
        from serendex.files.rows import FileReader

        reader = FileReader(**{field.name: options.pop(field.name) for field in fields(FileReader)})
        return command(reader=reader, **options)

    return with_reader


def _encoding(ctx: click.Context, option: click.Parameter, name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise click.BadParameter(f"{name} is not a text encoding; try utf-8, cp1252 or utf-16") from None
    return name


def _delimiter(ctx: click.Context, option: click.Parameter, given: str | None) -> str | None:
    delimiter = given and {"tab": "\t", r"\t": "\t", "none": ""}.get(given.lower(), given)
    if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n'):
        raise click.BadParameter("give one character such as ';', or `tab`, or `none`")
    return delimiter


@dataclass(frozen=True)
class Source:
    """Rows from a file, or a fair sample of an index."""

    file: Path | None
    index: str | None
    cluster: Connect
    reader: "FileReader"

    @property
    def name(self) -> str:
        return self.file.name if self.file else str(self.index)

    def rows(self, columns: Sequence[str], *, size: int = _SAMPLE, seed: int = 0) -> Iterator[dict[str, Any]]:
        """Each row has every one of `columns` under that very key (None where it has no value).

        `size` and `seed` choose the sample of an index. A file is streamed whole.
        """
        if self.file:
            return self.reader.columns(self.file, columns)
        from serendex_indexer.cluster.sample import sample

        return iter(sample(self.cluster(), index=str(self.index), fields=columns, size=size, seed=seed))


def source_options(command: Command, *, required: bool = True) -> Command:
    """Adds FILE or --index, each with its options, and passes `source`. Put it below other arguments."""

    @click.argument("file", required=False, type=click.Path(path_type=Path))
    @click.option("--index", help="Read from this index, in place of FILE.")
    @file_options
    @cluster_options
    @functools.wraps(command)
    def with_source(
        *, file: Path | None, index: str | None, cluster: Connect, reader: "FileReader", **options: Any
    ) -> Any:
        if (file and index) or (required and not (file or index)):
            raise click.UsageError("give either FILE or --index NAME")
        return command(source=Source(file, index, cluster, reader), **options)

    return with_source


optional_source_options = functools.partial(source_options, required=False)
"""The same for a command that can do without both. `source.file` and `source.index` are then None."""


def report_option(default: str) -> Command:
    """Adds --out, for an HTML report. The ending keeps a slip from overwriting the user's data."""

    def checked(ctx: click.Context, option: click.Parameter, out: Path) -> Path:
        if out.suffix.lower() not in (".html", ".htm"):
            raise click.BadParameter("the report's name must end in .html")
        with saving(out):
            out.parent.mkdir(parents=True, exist_ok=True)
        return out

    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option("--out", default=default, type=kind, callback=checked, help="The HTML report.")
