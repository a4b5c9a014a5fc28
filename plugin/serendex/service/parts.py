"""The models, the index and the worker threads of one service."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from serendex.service.index import ServedIndex
from serendex.service.settings import Settings
from serendex.service.watched import Watched
from serendex.service.workers import Workers

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel
    from serendex_models.terms.suggester import Suggester

_CHECK_SECONDS = 1.0


class Parts:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.index = ServedIndex(settings.index, settings) if settings.index else None
        self.terms: Watched[Suggester] | None = None
        self.surprise: Watched[SurpriseModel] | None = None
        if settings.terms:
            from serendex_models.terms import suggester

            def load(folder: Path) -> "Suggester":
                blocked = suggester.read_blocked(settings.blocked) if settings.blocked else ()
                return suggester.Suggester.load(folder, blocked=blocked)

            self.terms = Watched(settings.terms, load, also=settings.blocked)
        if settings.surprise:
            from serendex_models.surprise import model

            self.surprise = Watched(settings.surprise, model.SurpriseModel.load)
        self.suggesting = Workers(threads=min(os.cpu_count() or 1, 4), queue=128)
        self.scoring = Workers(threads=1, queue=64)
        self.searching = Workers(threads=16, queue=128)
        # No queue: a count that has to wait is left out.
        self.counting = Workers(threads=8, queue=0)

    @property
    def models(self) -> dict[str, Watched[Any]]:
        named: dict[str, Watched[Any] | None] = {"terms": self.terms, "surprise": self.surprise}
        return {name: watched for name, watched in named.items() if watched}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Watch the folders and the cluster, each from its own thread, since any of them may hang."""
        stop = threading.Event()

        def repeat(check: Callable[[], None]) -> None:
            while not stop.wait(_CHECK_SECONDS):
                check()

        checks = [watched.check for watched in self.models.values()] + (
            [self.index.check] if self.index else []
        )
        for check in checks:
            threading.Thread(target=repeat, args=(check,), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            for workers in (self.suggesting, self.scoring, self.searching, self.counting):
                workers.close()
