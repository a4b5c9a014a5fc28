"""The terms model over the documents that the served index shows now.

A model knows the words of all its training documents, and an alias may hide some of those. So callers get
words only from here. Until the documents have been read, they get none.
"""

import asyncio
import gc
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from serendex.service.follower import Follower
from serendex.service.index import ServedIndex, is_away
from serendex.service.keystrokes import Keystrokes
from serendex.service.workers import Workers
from serendex_models.errors import ClusterError
from serendex_models.progress import log
from serendex_models.terms.reading.store import Documents, Selection
from serendex_models.terms.reading.tokens import WORD, fold, lower
from serendex_models.text import is_unspaced

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

_KEPT_SELECTIONS = 32
_PAUSE_SECONDS, _LONGEST_PAUSE = 0.5, 4.0
_REST = 2  # After a change, pause this many times the processor time that it took.
_RETRY_SECONDS = 2.0

Wrap = Callable[["Suggester"], Keystrokes]


class View:
    """The documents at one moment, and the model over them. A request keeps one view to its end."""

    def __init__(self, documents: Documents, model: "Suggester | None", wrap: Wrap, *, whole: bool) -> None:
        """With `whole`, the model stays as it was trained, unless a filter is applied."""
        self.documents, self.whole = documents, whole
        self.words = documents.word_index(model.lookup.index if model else None)
        self.hits: dict[tuple[str, Selection], int] = {}
        """The cluster's counts, which hold for as long as the view does."""
        self._model, self._wrap = model, wrap
        self._all = wrap(_warmed(model if whole else model.over(self.words))) if model else None
        self._selected: OrderedDict[Selection, asyncio.Future[Keystrokes]] = OrderedDict()

    def finds(self, text: str) -> bool:
        """Whether a document has all the words of a text."""
        runs = WORD.findall(lower(text))
        keys = [
            fold(word) for run in runs for word in (_cut(self._model, run) if is_unspaced(run) else [run])
        ]
        return self.whole or self.words.count(keys) > 0

    async def terms(self, selection: Selection, workers: Workers) -> Keystrokes | None:
        """The model over the documents that pass a filter. It is built when first asked for."""
        if not (selection and self._model):
            return self._all
        if selection not in self._selected:
            build = partial(self._select, self._model, selection)
            self._selected[selection] = asyncio.ensure_future(workers.run(build))
        self._selected.move_to_end(selection)
        try:
            return await asyncio.shield(self._selected[selection])
        except Exception:
            self._selected.pop(selection, None)
            raise
        finally:
            self._trim()

    def _select(self, model: "Suggester", selection: Selection) -> Keystrokes:
        return self._wrap(_warmed(model.over(self.documents.word_index(model.lookup.index, selection))))

    def _trim(self) -> None:
        """Keep the last used, with twice the documents of the whole index at most."""
        built = [(key, task) for key, task in self._selected.items() if task.done() and not task.exception()]
        room = 2 * self.words.size
        for place, (selection, task) in enumerate(reversed(built)):
            room -= task.result().model.lookup.index.size
            if room < 0 or place >= _KEPT_SELECTIONS:
                del self._selected[selection]


class Live:
    """`follow` runs in the background, and replaces the view whenever the documents change.

    Attributes:
        view: None until the documents have been read, and while the cluster refuses that.
        tried: Set once a first read has ended, well or not.
    """

    def __init__(self, index: ServedIndex, wrap: Wrap) -> None:
        self.view: View | None = None
        self.tried = threading.Event()
        self._index, self._wrap = index, wrap
        self._model: Suggester | None = None
        self._follower = Follower(index, lambda run: _cut(self._model, run))
        self._building = threading.Lock()
        self._failed = False

    @property
    def following(self) -> bool:
        return self.view is not None and not self._failed

    @property
    def warning(self) -> str | None:
        name = self._index.name
        if self._index.up and self._failed:
            return f"the documents of {name} cannot be read for their words; see the service's log"
        if self._index.up and not self.view:
            return f"the documents of {name} are being read; there are no suggestions until then"
        if not self._follower.complete:
            return f"{name} has more words than are kept in memory; its older documents are not suggested"
        return None

    def use(self, model: "Suggester") -> None:
        with self._building:
            self._model = model
            if self.view:
                self._show(self.view.documents)

    def follow(self, stop: threading.Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            started = time.thread_time()
            try:
                self._update()
            except Exception as error:  # The next turn tries again.
                if not self._failed:
                    kind = error.kind if isinstance(error, ClusterError) else None
                    log.warning("The words of %s cannot be read (%s)", self._index.name, kind or type(error))
                self._failed = True
                if not (isinstance(error, ClusterError) and is_away(error)):
                    self._forget()
            self.tried.set()
            rest = min(max(_REST * (time.thread_time() - started), _PAUSE_SECONDS), _LONGEST_PAUSE)
            pause = _RETRY_SECONDS if self._failed else rest

    def _update(self) -> None:
        index = self._index
        if index.up and index.layout:
            if documents := self._follower.changes(index.layout):
                with self._building:
                    self._show(documents)
                gc.collect()  # A view's caches refer to it, so nothing else would free its arrays soon.
            self._failed = False
        elif not index.away:
            self._forget()

    def _show(self, documents: Documents) -> None:
        whole = self._index.by_meaning and not self._index.filtered  # Any term finds documents there.
        self.view = View(documents, self._model, self._wrap, whole=whole)

    def _forget(self) -> None:
        with self._building:
            self.view = None
        self._follower.forget()


def _warmed(model: "Suggester") -> "Suggester":
    """The first correction builds a table, which would otherwise hold up a keystroke."""
    model.correct("warm upp")
    return model


def _cut(model: "Suggester | None", run: str) -> list[str]:
    """Kana and Han, at the words that the model knows and elsewhere after each character."""
    return [run[word.start : word.end] for word in model.lookup.reader.words(run)] if model else list(run)
