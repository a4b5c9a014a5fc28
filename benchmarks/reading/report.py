"""The accuracy of the reading: real queries by class, spelling, completion, descriptions and silence."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from random import Random
from statistics import mean
from typing import Any

from benchmarks.harness import Bench
from benchmarks.ranking.indices import indexed
from benchmarks.reading.engines import title_completers
from benchmarks.reading.fit_search import holds_wanted
from benchmarks.reading.shops import Query, Shop, real_queries
from serendex.query.rewrite import rewrite
from serendex.query.search import search
from serendex_indexer.cluster import reading
from serendex_models.terms.evaluate.common import answer_key
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.train.training import train_terms
from serendex_models.text import strip_markup

_LONG_QUERY, _OFF_TOPIC, _TITLES = 5, 300, 400
_CODE = re.compile(r"(?<![^\s#])[a-z]+\d{2,}[a-z\d]*(?![^\s-])")


def relevance(shop: Shop, split: str) -> Iterator[str]:
    """nDCG@10 beside a plain `match`."""
    cluster, queries = shop.bench.cluster, real_queries(shop.bench, split)

    def sent(body: dict[str, Any]) -> list[str]:
        return [hit["_source"]["id"] for hit in reading.search(cluster, shop.index, body)["hits"]["hits"]]

    def searched(text: str, **options: Any) -> list[str]:
        found = search(cluster, text, index=shop.index, fields="title", strength=0, **options)
        return [hit.source["id"] for hit in found.hits]

    ways: dict[str, Callable[[str], list[str]]] = {
        "Plain": lambda text: sent({"query": {"match": {"title": text}}}),
        "`search`": searched,
        "`search` with terms": lambda text: searched(text, terms=shop.model),
        "`rewrite`": lambda text: sent(rewrite({"query": {"match": {"title": text}}}, shop.model)),
    }
    scores = {name: [_ndcg(way(query.text), query.judged) for query in queries] for name, way in ways.items()}
    held = [
        search(cluster, query.text, index=shop.index, fields="title").with_all_words > 0 for query in queries
    ]
    classes = {
        "All": [True] * len(queries),
        "One or two words": [len(query.text.split()) <= 2 for query in queries],
        "Five or more words": [len(query.text.split()) >= _LONG_QUERY for query in queries],
        "With a number": [bool(re.search(r"\d", query.text)) for query in queries],
        "Misspelt": list(map(_is_misspelt, queries)),
        "A title has all the words": held,
        "No title has": [not each for each in held],
    }
    yield f"| Queries | Number | {' | '.join(ways)} |"
    yield "|---" * (len(ways) + 2) + "|"
    for name, chosen in classes.items():
        plain, *ours = (
            mean(one for one, keep in zip(some, chosen, strict=True) if keep) for some in scores.values()
        )
        yield (
            f"| {name} | {sum(chosen):,} | {plain:.3f} | "
            + " | ".join(f"{one / plain:.3f}" for one in ours)
            + " |"
        )


def prose(bench: Bench) -> Iterator[str]:
    """Sentences against abstracts, on the half of the Cranfield queries that chose no setting."""
    documents, judged = list(bench.rows("ranking/cranfield.docs")), defaultdict(dict)
    for row in bench.rows("ranking/cranfield.judgements"):
        judged[row["query_id"]][row["doc_id"]] = row["relevance"] + 1
    index, model = (
        indexed(bench, documents, None, field="text"),
        train_terms([row["text"] for row in documents]),
    )
    scores = []
    for query in (row for row in bench.rows("ranking/cranfield.queries") if row["id"] % 2 == 0):
        body = {"query": {"match": {"text": query["text"]}}}
        replies = [reading.search(bench.cluster, index, each) for each in (body, rewrite(body, model))]
        replies.append(search(bench.cluster, query["text"], index=index, fields="text", terms=model).reply)
        scores.append(
            [
                _ndcg([hit["_source"]["id"] for hit in reply["hits"]["hits"]], judged[query["id"]])
                for reply in replies
            ]
        )
    plain, rewritten, searched = map(mean, zip(*scores, strict=True))
    yield f"Cranfield: plain {plain:.3f}, `rewrite` {rewritten / plain:.3f}, `search` {searched / plain:.3f}"


def spelling(shop: Shop, split: str) -> Iterator[str]:
    queries = real_queries(shop.bench, split)
    ours = [
        (query, found.term if (found := shop.model.correct(query.text)) else query.text) for query in queries
    ]
    shares = {
        "Misspelt queries, fixed": (
            _runs(text) == _runs(query.corrected) for query, text in ours if _is_misspelt(query)
        ),
        "Other queries, left alone": (
            _runs(text) == _runs(query.text) for query, text in ours if not query.corrected
        ),
        "Corrections that keep every number and code": (
            _codes(text) == _codes(query.text) for query, text in ours if text != query.text
        ),
        "Last word, within five": (
            answer_key(query.text) in {answer_key(one.term) for one in shop.model.suggest(typed)}
            for query in queries
            if (typed := last_word_cut(query))
        ),
    }
    yield from (f"| {name} | {mean(each):.3f} |" for name, each in shares.items())


def titles(shop: Shop) -> Iterator[str]:
    """Stocked titles and codes as typed, beside the engine's own completion over the same titles."""
    every = [" ".join(strip_markup(row["title"]).lower().split()) for row in shop.documents]
    random = Random(0)
    some = random.sample([title for title in every if title[-3:].isalpha()], _TITLES)
    starts = [title[: random.randint(3, len(title))].rstrip() for title in some]
    codes = random.sample(sorted({code for title in every for code in _CODE.findall(title)}), _TITLES)
    asked = [query for query in real_queries(shop.bench, "test") if last_word_cut(query)]
    yield f"| {shop.name} | Keeps a title's start | Keeps a code | Completes a title | Last word of a query |"
    engines = title_completers(shop.bench, every)
    ours = {"Serendex": lambda text: [one.term for one in shop.model.suggest(text)]}
    for name, complete in (ours | engines).items():
        kept = (
            mean(any(phrase_key(text) in phrase_key(first) for first in complete(text)[:1]) for text in texts)
            for texts in (starts, codes)
        )
        whole = mean(answer_key(title) in map(answer_key, complete(title[:-2])) for title in some)
        # The engine offers titles, and one is right if it holds the words of the query.
        last = mean(
            any(
                set(answer_key(query.text).split()) <= set(answer_key(one).split())
                for one in complete(last_word_cut(query))
            )
            for query in asked
        )
        yield f"| {name} | " + " | ".join(f"{share:.3f}" for share in (*kept, whole, last)) + " |"


def descriptions(shop: Shop, split: str) -> Iterator[str]:
    """Each with a wanted title among the top five hits, and as the first."""
    cluster, is_shop = shop.bench.cluster, (shop.name, split) == ("products", "test")
    rows = list(shop.bench.rows("terms/shop.described")) if is_shop else shop.descriptions_of(split)

    def sent(body: Any) -> list[str]:
        return [hit["_source"]["title"] for hit in reading.search(cluster, shop.index, body)["hits"]["hits"]]

    ways: dict[str, Callable[[str], list[str]]] = {
        "plain": lambda text: sent({"query": {"match": {"title": text}}}),
        "`search`": lambda text: [
            hit.text for hit in search(cluster, text, index=shop.index, fields="title", terms=shop.model).hits
        ],
        "`rewrite`": lambda text: sent(rewrite({"query": {"match": {"title": text}}}, shop.model)),
    }
    for name, way in ways.items() if rows else ():
        wanted = [[holds_wanted(title, row["wanted"]) for title in way(row["text"])] for row in rows]
        five, one = (mean(any(hits[:top]) for hits in wanted) for top in (5, 1))
        yield f"| {shop.name}, {len(rows)} descriptions, {name} | {five:.2f} | {one:.2f} |"
    requests = "clinc150.out_of_scope" if split == "test" else "clinc150.test"
    texts = [row["text"] for row in shop.bench.rows(f"terms/{requests}")]
    texts = texts[:_OFF_TOPIC] if split == "test" else texts[:: len(texts) // _OFF_TOPIC]
    answers = list(shop.model.suggest_all(texts))
    predicted = mean(any(one.kind == "prediction" for one in found) for found in answers)
    yield f"| {shop.name}, off topic: answered, guessed | {mean(map(bool, answers)):.2f} | {predicted:.2f} |"


def last_word_cut(query: Query) -> str | None:
    """The query with its last word cut to two letters, if it suits that measure."""
    *start, last = query.text.split()
    suits = start and not query.corrected and len(last) >= 4 and last.isalpha()
    return " ".join([*start, last[:2]]) if suits else None


def _ndcg(ids: Sequence[str], judged: dict[str, float]) -> float:
    def gain(grades: Sequence[float]) -> float:
        return sum((grade - 1) / math.log2(place + 2) for place, grade in enumerate(grades[:10]))

    return gain([judged.get(id, 1) for id in ids]) / (gain(sorted(judged.values(), reverse=True)) or 1)


def _is_misspelt(query: Query) -> bool:
    return bool(query.corrected) and _runs(query.corrected) != _runs(query.text)


def _runs(text: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", text.lower())


def _codes(text: str) -> list[str]:
    return re.findall(r"\w*\d[\w./]*", text.lower())
