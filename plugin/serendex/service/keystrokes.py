"""A terms model's answers at the pace of many people typing."""

import asyncio
from collections import OrderedDict
from typing import TYPE_CHECKING

from serendex.service.metrics import Metrics
from serendex.service.workers import Workers

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester, Suggestion

_Key = tuple[str, int, float | None]

_CACHED = 10_000  # Of each kind; about 2 KB each.
_BUSY = 4  # Predictions in progress. With more, a keystroke would wait noticeably.
_MAX_LAG = 8  # Characters, or about a word and a half.
_MAX_INLINE = 100  # Characters. Completing a longer text could hold up the event loop.


class Keystrokes:
    """Completions run on the event loop, since a thread would cost as much again. Predictions use workers."""

    def __init__(self, model: "Suggester", workers: Workers, metrics: Metrics) -> None:
        self.model, self.id = model, model.id
        self._workers = workers
        self._metrics = metrics
        self._completed: OrderedDict[_Key, list[Suggestion]] = OrderedDict()
        self._predicted: OrderedDict[_Key, list[Suggestion]] = OrderedDict()
        self._pending: dict[_Key, asyncio.Task[list[Suggestion]]] = {}

    async def suggest(self, text: str, top: int, min_confidence: float | None) -> list["Suggestion"]:
        """The model's suggestions. While it is busy, those for a few keystrokes earlier will do."""
        key = text, top, min_confidence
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
        if self._workers.running >= _BUSY:
            for lag in range(1, _MAX_LAG + 1):
                earlier = text[:-lag], top, min_confidence
                if earlier in self._predicted or earlier in self._pending:
                    self._metrics.lagging_suggestions.inc()
                    return await self.suggest(*earlier)
        task = self._pending[key] = asyncio.create_task(self._predict(key))
        return await asyncio.shield(task)

    async def _predict(self, key: _Key) -> list["Suggestion"]:
        text, top, min_confidence = key
        try:
            found = await self._workers.run(
                lambda: self.model.suggest(text, top=top, min_confidence=min_confidence)
            )
        finally:
            del self._pending[key]
        return _keep(self._predicted, key, found)


def _keep(
    cache: OrderedDict[_Key, list["Suggestion"]], key: _Key, found: list["Suggestion"]
) -> list["Suggestion"]:
    cache[key] = found
    if len(cache) > _CACHED:
        cache.popitem(last=False)
    return found
