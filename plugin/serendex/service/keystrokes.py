"""A terms model's answers at the pace of many people typing."""

import asyncio
from collections import OrderedDict
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from serendex.service.metrics import Metrics
from serendex.service.workers import Workers, overloaded

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester
    from serendex_models.terms.suggestion import Suggestion

_CACHED = 10_000  # Of each kind; about 2 KB each.
_BUSY = 6  # Predictions in progress or waiting. With more, a keystroke would wait noticeably.
_MAX_BATCH = 16
_MAX_LAG = 8  # Characters, or about a word and a half.
_MAX_INLINE = 100  # Characters. Completing a longer text could hold up the event loop.


class _Key(NamedTuple):
    text: str
    top: int
    min_confidence: float | None


_Cache = OrderedDict[_Key, list["Suggestion"]]


class Keystrokes:
    """Completions run on the event loop, since a thread would cost as much again.

    Predictions run on workers. Those that have had to wait go together, which makes each far cheaper.
    """

    def __init__(self, model: "Suggester", workers: Workers, metrics: Metrics) -> None:
        self.model, self.id = model, model.id
        self._workers = workers
        self._metrics = metrics
        self._completed: _Cache = OrderedDict()
        self._predicted: _Cache = OrderedDict()
        self._pending: dict[_Key, asyncio.Future[list[Suggestion]]] = {}
        self._waiting: list[_Key] = []
        self._predicting: set[asyncio.Task[None]] = set()

    async def suggest(self, text: str, top: int, min_confidence: float | None) -> list["Suggestion"]:
        """The model's suggestions. While it is busy, those for a few keystrokes earlier will do."""
        key = _Key(text, top, min_confidence)
        for cache in (self._completed, self._predicted):
            if key in cache:
                cache.move_to_end(key)
                return cache[key]
        if key in self._pending:
            return await asyncio.shield(self._pending[key])
        if len(text) <= _MAX_INLINE:
            found = self.model.complete(text, top=top, min_confidence=min_confidence)
            if found is not None:
                return _keep(self._completed, key, found)
        if len(self._pending) >= _BUSY:
            for lag in range(1, _MAX_LAG + 1):
                earlier = key._replace(text=text[:-lag])
                if earlier in self._predicted or earlier in self._pending:
                    self._metrics.lagging_suggestions.inc()
                    return await self.suggest(*earlier)
        return await asyncio.shield(self._enqueue(key))

    def _enqueue(self, key: _Key) -> "asyncio.Future[list[Suggestion]]":
        if len(self._pending) == self._workers.queue:
            raise overloaded()
        self._pending[key] = asyncio.get_running_loop().create_future()
        self._waiting.append(key)
        if len(self._predicting) < self._workers.threads:
            self._predicting.add(asyncio.create_task(self._predict_waiting()))
        return self._pending[key]

    async def _predict_waiting(self) -> None:
        while self._waiting:
            options = self._waiting[0][1:]
            batch = [key for key in self._waiting if key[1:] == options][:_MAX_BATCH]
            self._waiting = [key for key in self._waiting if key not in batch]
            try:
                answers = await self._workers.run(partial(self._predict, batch))
            except Exception as error:  # The requests that wait for this batch report it.
                for key in batch:
                    self._pending.pop(key).set_exception(error)
            else:
                for key, found in zip(batch, answers, strict=True):
                    self._pending.pop(key).set_result(_keep(self._predicted, key, found))
        self._predicting.discard(asyncio.current_task())

    def _predict(self, batch: list[_Key]) -> list[list["Suggestion"]]:
        _, top, min_confidence = batch[0]
        return list(
            self.model.suggest_all([key.text for key in batch], top=top, min_confidence=min_confidence)
        )


def _keep(cache: _Cache, key: _Key, found: list["Suggestion"]) -> list["Suggestion"]:
    cache[key] = found
    if len(cache) > _CACHED:
        cache.popitem(last=False)
    return found
