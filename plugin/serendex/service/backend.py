"""What the routes of one service work with: its models, its index, its worker threads and its metrics."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import HTTPException

from serendex.service.index import ServedIndex
from serendex.service.keystrokes import Keystrokes
from serendex.service.live import Live, View
from serendex.service.metrics import Metrics
from serendex.service.settings import Settings
from serendex.service.watched import Watched
from serendex.service.workers import Workers
from serendex_models.errors import InputError
from serendex_models.folder import Location
from serendex_models.progress import log
from serendex_models.terms.reading.store import Selection

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

_CHECK_SECONDS = 1.0
_FIRST_READ_SECONDS = 3.0  # A small index is read before the first request is answered.


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.metrics = Metrics()
        spare_cores = max((os.cpu_count() or 1) - 1, 1)  # One is left to the event loop.
        # Each queue holds about a second of its work. These sizes are judgement, not tuned.
        self._predicting = Workers(threads=min(spare_cores, 4), queue=128)
        self.scoring = Workers(threads=1, queue=64)
        self.searching = Workers(threads=16, queue=128)
        self.counting = Workers(threads=8, queue=128)
        self._selecting = Workers(threads=1, queue=16)
        self.index = ServedIndex(settings.index, settings) if settings.index else None
        wrap = partial(Keystrokes, workers=self._predicting, metrics=self.metrics)
        self.live = Live(self.index, wrap) if self.index and (settings.terms or settings.surprise) else None
        self.terms: Watched[Keystrokes] | None = None
        self.surprise: Watched[SurpriseModel] | None = None
        if settings.terms:
            from serendex_models.terms.suggester import Suggester

            def load(folder: Path) -> Keystrokes:
                model = Suggester.load(
                    folder, blocked=_read_lines(settings.blocked), synonyms=_read_lines(settings.synonyms)
                )
                if self.live:
                    self.live.use(model)
                return wrap(model)

            self.terms = Watched(settings.terms, load, settings.blocked, settings.synonyms)
        if settings.surprise:
            from serendex_models.surprise import model

            self.surprise = Watched(settings.surprise, model.SurpriseModel.load)
        self._logged_mismatch: str | None = None
        self._log_mismatch()

    @property
    def models(self) -> dict[str, Watched[Any]]:
        named: dict[str, Watched[Any] | None] = {"terms": self.terms, "surprise": self.surprise}
        return {name: watched for name, watched in named.items() if watched}

    @property
    def mismatch(self) -> str | None:
        """A warning, if the surprise model that explains hits is not the one that scored them."""
        target = self.index.target if self.index else None
        if not (self.surprise and target and target.installation):
            return None
        served, installed = self.surprise.current.id, target.installation.model
        if served == installed:
            return None
        return (
            f"the served surprise model ({served}) is not the one installed on {target.index} ({installed}), "
            "so explanations may contradict the scores; serve the installed model, or install this one"
        )

    @property
    def view(self) -> View | None:
        return self.live.view if self.live else None

    def selection(self, facets: Sequence[str]) -> Selection:
        """A caller's filter, from its `field:value` parameters."""
        parts = [facet.partition(":") for facet in facets]
        if not all(colon and name in self.settings.facets for name, colon, _ in parts):
            allowed = ", ".join(self.settings.facets) or "none"
            raise HTTPException(422, f"query.facet: write field:value; the fields of --facet are: {allowed}")
        return frozenset((name, value) for name, _, value in parts)

    async def keystrokes(self, selection: Selection) -> Keystrokes | None:
        """The terms model that callers may hear from. With an index, None until its documents are read."""
        if not self.live:
            return self.terms.current if self.terms else None
        return await view.terms(selection, self._selecting) if (view := self.view) else None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Watch the folders and the cluster, each from its own thread, since any of them may hang."""
        stop = threading.Event()

        def repeat(check: Callable[[], None]) -> None:
            while not stop.wait(_CHECK_SECONDS):
                check()

        checks = [watched.check for watched in self.models.values()]
        if self.index:
            checks += [self.index.check, self._log_mismatch]
        for check in checks:
            threading.Thread(target=repeat, args=(check,), daemon=True).start()
        if self.live:
            threading.Thread(target=self.live.follow, args=(stop,), daemon=True).start()
            self.live.tried.wait(_FIRST_READ_SECONDS)
        try:
            yield
        finally:
            stop.set()
            for workers in (self._predicting, self.scoring, self.searching, self.counting, self._selecting):
                workers.close()

    def _log_mismatch(self) -> None:
        if (mismatch := self.mismatch) and mismatch != self._logged_mismatch:
            log.warning("%s", mismatch[0].upper() + mismatch[1:])
        self._logged_mismatch = mismatch


def _read_lines(file: Location | None) -> list[str]:
    try:
        return Path(file).read_text(encoding="utf-8-sig").splitlines() if file else []
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8; save it as that") from None
