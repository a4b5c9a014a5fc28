"""Scoring on the client's side: the same fields as the ingest pipeline writes, for bulk actions."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from serendex_indexer.fields import PREFIX, PROPERTIES, check_names, digests, text_of, values_of
from serendex_models.surprise.model import SurpriseModel

_BATCH = 500  # the bulk helpers' own chunk, so that scoring holds no action back for longer than they do


@dataclass(frozen=True)
class _Slot:
    """A document that waits for its score. A `partial` one will be merged into a stored document."""

    document: dict[str, Any]
    text: str
    partial: bool


class Processor:
    """Adds the `surprise` object to bulk actions: `helpers.bulk(client, Processor(model)(actions))`.

    Give it the `fields`, `prefix` and `dense` that `install` was given.
    """

    def __init__(
        self,
        model: SurpriseModel,
        *,
        fields: Sequence[str] | None = None,
        prefix: str = PREFIX,
        dense: bool = False,
    ) -> None:
        self.model = model
        self.fields = check_names(fields or model.fields, prefix)
        self.prefix = prefix
        self.dense = dense

    def __call__(self, actions: Iterable[Any]) -> Iterator[Any]:
        """Each action in turn, scored. The given ones are not changed."""
        slots: list[_Slot] = []
        copies = (self._copy(action, slots) for action in actions)
        while batch := list(islice(copies, _BATCH)):
            for slot, found in zip(slots, self._score([slot.text for slot in slots]), strict=True):
                slot.document[self.prefix] = self.replacement(found) if slot.partial else found
            slots.clear()
            yield from batch

    def annotate(self, documents: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """The `surprise` object of each whole document, as it is indexed."""
        return self._score([text_of(document, self.fields) for document in documents])

    def replacement(self, found: Mapping[str, Any]) -> dict[str, Any]:
        """The object for a partial update. The engine merges it into the old one, so nulls clear the rest."""
        # The engines take a null weight, but no null in place of all topics.
        topics = dict.fromkeys(map(str, range(self.model.topic_count))) | found.get("topics", {})
        return {
            **dict.fromkeys(PROPERTIES),
            **({"vector": None} if self.dense else {}),
            **found,
            "topics": topics,
        }

    def _score(self, texts: list[str]) -> list[dict[str, Any]]:
        try:
            objects = self.model.annotate(texts, dense=self.dense)
        except Exception as error:  # Whatever went wrong, the user's document must still be written.
            if len(texts) > 1:
                return [found for text in texts for found in self._score([text])]
            return [{"model": self.model.id, "error": repr(error)[:200]}]
        for found, digest in zip(objects, digests(texts, objects, dense=self.dense), strict=True):
            found["digest"] = digest
        return objects

    def _copy(self, action: Any, slots: list[_Slot]) -> Any:
        """A copy of the action, whose documents are added to `slots`."""
        if isinstance(action, str | bytes):
            return self._copy_json(action, slots)
        operation = action.get("_op_type", "index")
        if operation == "delete":
            return action
        copy_body = self._copy_update if operation == "update" else self._copy_document
        if isinstance(action.get("_source"), Mapping):
            return {**action, "_source": copy_body(action["_source"], slots)}
        if operation != "update" and isinstance(action.get("_source"), str | bytes):
            return {**action, **self._copy_json(action["_source"], slots)}
        return copy_body(action, slots)

    def _copy_json(self, text: str | bytes, slots: list[_Slot]) -> dict[str, Any]:
        try:
            document = json.loads(text)
        except ValueError:
            document = None
        # What is no JSON object goes on as it came, for the engine to refuse in its own words.
        return {"_source": self._copy_document(document, slots) if isinstance(document, dict) else text}

    def _copy_document(self, document: Mapping[str, Any], slots: list[_Slot]) -> dict[str, Any]:
        copy = self._without_scores(document)
        slots.append(_Slot(copy, text_of(copy, self.fields), partial=False))
        return copy

    def _copy_update(self, update: Mapping[str, Any], slots: list[_Slot]) -> dict[str, Any]:
        copy = dict(update)
        if isinstance(update.get("upsert"), Mapping):
            copy["upsert"] = self._copy_document(update["upsert"], slots)
        if isinstance(update.get("doc"), Mapping):
            copy["doc"] = changes = self._without_scores(update["doc"])
            # A part of the text would give a wrong score. The old one stays, and `status` counts it as stale.
            if all(values_of(changes, field) for field in self.fields):
                slots.append(_Slot(changes, text_of(changes, self.fields), partial=True))
        return copy

    def _without_scores(self, document: Mapping[str, Any]) -> dict[str, Any]:
        dotted = f"{self.prefix}."
        return {
            key: value
            for key, value in document.items()
            if key != self.prefix and not (isinstance(key, str) and key.startswith(dotted))
        }
