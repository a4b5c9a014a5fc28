"""Scoring on the client's side: the same fields as the ingest pipeline writes, for bulk actions."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from more_itertools import chunked

from serendex_indexer.fields import PREFIX, PROPERTIES, check_names, digests, text_of, values_of
from serendex_models.surprise.model import SurpriseModel

_BATCH = 500  # the bulk helpers' own chunk, so that scoring holds no action back for longer than they do


@dataclass(frozen=True)
class _Pending:
    """A document that waits for its score."""

    target: dict[str, Any]  # the document; or, with `raw`, the action whose `_source` it is
    text: str
    partial: bool = False  # it will be merged into a stored document
    raw: str | None = None  # the document as JSON, to which the score is added without writing it anew


class Processor:
    """Adds the `surprise` object to bulk actions: `helpers.bulk(client, Processor(model)(actions))`.

    Give it the `fields`, `prefix` and `dense` that `install` was given.

    Args:
        model: The model to score with.
        fields: The fields that hold the text. By default, those that the model was trained on.
        prefix: The name of the object that is added.
        dense: Also add the whole mixture vector.

    Raises:
        InputError: `fields` or `prefix` is not a usable name.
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
        """Score bulk actions as they stream past.

        Args:
            actions: What the bulk helpers take: dicts, or documents as JSON strings. They are not changed.

        Returns:
            A scored copy of each action, in order. A document that cannot be scored gets `surprise.error`.
        """
        pending: list[_Pending] = []
        for batch in chunked((self._copy(action, pending) for action in actions), _BATCH):
            for one, found in zip(pending, self._score([one.text for one in pending]), strict=True):
                if one.raw:
                    one.target["_source"] = _with_member(one.raw, self.prefix, found)
                else:
                    one.target[self.prefix] = self.replacement(found) if one.partial else found
            pending.clear()
            yield from batch

    def annotate(self, documents: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Score whole documents.

        Args:
            documents: The documents' sources.

        Returns:
            The `surprise` object of each, as it is indexed.
        """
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

    def _copy(self, action: Any, pending: list[_Pending]) -> Any:
        """A copy of the action, whose documents are added to `pending`."""
        if isinstance(action, str | bytes):
            return self._copy_json({"_source": action}, pending)
        operation = action.get("_op_type", "index")
        if operation == "delete":
            return action
        copy_body = self._copy_update if operation == "update" else self._copy_document
        if isinstance(action.get("_source"), Mapping):
            return {**action, "_source": copy_body(action["_source"], pending)}
        if operation != "update" and isinstance(action.get("_source"), str | bytes):
            return self._copy_json(dict(action), pending)
        return copy_body(action, pending)

    def _copy_json(self, action: dict[str, Any], pending: list[_Pending]) -> dict[str, Any]:
        """Fills in `action`, which is already a copy, and whose `_source` is JSON."""
        try:
            source = action["_source"]
            raw = source.decode() if isinstance(source, bytes) else source
            document = json.loads(raw)
        except ValueError:
            document = None
        if not isinstance(document, dict):
            return action  # It goes on as it came, for the engine to refuse in its own words.
        if document and len(self._without_scores(document)) == len(document):
            # Writing the document anew would turn 1.10 into 1.1, which a keyword field indexes differently.
            pending.append(_Pending(action, text_of(document, self.fields), raw=raw))
        else:
            action["_source"] = self._copy_document(document, pending)
        return action

    def _copy_document(self, document: Mapping[str, Any], pending: list[_Pending]) -> dict[str, Any]:
        copy = self._without_scores(document)
        pending.append(_Pending(copy, text_of(copy, self.fields)))
        return copy

    def _copy_update(self, update: Mapping[str, Any], pending: list[_Pending]) -> dict[str, Any]:
        copy = dict(update)
        if isinstance(update.get("upsert"), Mapping):
            copy["upsert"] = self._copy_document(update["upsert"], pending)
        if isinstance(update.get("doc"), Mapping):
            copy["doc"] = changes = self._without_scores(update["doc"])
            # A part of the text would give a wrong score. The old one stays, and `status` counts it as stale.
            if all(values_of(changes, field) for field in self.fields):
                pending.append(_Pending(changes, text_of(changes, self.fields), partial=True))
        return copy

    def _without_scores(self, document: Mapping[str, Any]) -> dict[str, Any]:
        dotted = f"{self.prefix}."
        return {
            key: value
            for key, value in document.items()
            if key != self.prefix and not (isinstance(key, str) and key.startswith(dotted))
        }


def _with_member(document: str, name: str, value: Mapping[str, Any]) -> str:
    """A JSON object that is not empty, with one more member, and on one line as a bulk request needs it."""
    members = document.replace("\n", " ").rstrip()[:-1]
    return f"{members},{json.dumps(name)}:{json.dumps(value, separators=(',', ':'))}}}"
