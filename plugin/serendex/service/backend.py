"""What the routes of one service work with: its models, its index, its worker threads and its metrics."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from serendex.service.index import ServedIndex
from serendex.service.keystrokes import Keystrokes
from serendex.service.metrics import Metrics
from serendex.service.settings import Settings
from serendex.service.visibility import Visibility
from serendex.service.watched import Watched
from serendex.service.workers import Workers
from serendex_models.errors import InputError
from serendex_models.folder import Location
from serendex_models.progress import log

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

_CHECK_SECONDS = 1.0


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.metrics = Metrics()
        spare_cores = max((os.cpu_count() or 1) - 1, 1)  # One is left to the event loop.
        # Each queue holds about a second of its work. These sizes are judgement, not tuned.
        self._predicting = Workers(threads=min(spare_cores, 4), queue=128)
        self.scoring = Workers(threads=1, queue=64)
        self.searching = Workers(threads=16, queue=128)
        self._counting = Workers(threads=8, queue=128)
        self.index = ServedIndex(settings.index, settings) if settings.index else None
        self.visibility = Visibility(self.index, self._counting) if self.index else None
        self.terms: Watched[Keystrokes] | None = None
        self.surprise: Watched[SurpriseModel] | None = None
        if settings.terms:
            from serendex_models.terms.suggester import Suggester

            def load(folder: Path) -> Keystrokes:
                model = Suggester.load(folder, blocked=_read_blocked(settings.blocked))
                return Keystrokes(model, self._predicting, self.metrics)

            self.terms = Watched(settings.terms, load, also=settings.blocked)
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
        if self.visibility and self.models:
            checks.append(self.visibility.check)
        for check in checks:
            threading.Thread(target=repeat, args=(check,), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            for workers in (self._predicting, self.scoring, self.searching, self._counting):
                workers.close()

    def _log_mismatch(self) -> None:
        if (mismatch := self.mismatch) and mismatch != self._logged_mismatch:
            log.warning("%s", mismatch[0].upper() + mismatch[1:])
        self._logged_mismatch = mismatch


def _read_blocked(file: Location | None) -> list[str]:
    try:
        return Path(file).read_text(encoding="utf-8-sig").splitlines() if file else []
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8; save it as that, with one blocked term a line") from None
