"""What each strength adds in real surprises (the judged foods) and costs in relevance (Cranfield)."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import mean
from typing import Any

from benchmarks.harness import Bench
from benchmarks.ranking.indices import indexed
from serendex.query.boost import boost
from serendex.query.search import search
from serendex_indexer.cluster import reading
from serendex_indexer.multiplier import STRENGTH, THRESHOLD
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise

STRENGTHS = (0, 0.1, STRENGTH, 0.5, 1)

Row = dict[str, Any]
# From an index, a body and a strength to the sources of the top ten.
Searcher = Callable[[Bench, str, Row, float], list[Row]]


def matching(field: str, text: str, *filters: Row) -> Row:
    return {"query": {"bool": {"must": {"match": {field: text}}, "filter": list(filters)}}}


def by_boost(bench: Bench, index: str, body: Row, strength: float) -> list[Row]:
    reply = reading.search(bench.cluster, index, boost(body, strength=strength))
    return [hit["_source"] for hit in reply["hits"]["hits"]]


def by_search(bench: Bench, index: str, body: Row, strength: float) -> list[Row]:
    return [hit.source for hit in search(bench.cluster, body=body, index=index, strength=strength).hits]


def report(bench: Bench) -> Iterator[str]:
    judged = list(bench.rows("surprise/foods.judged"))
    foods = indexed(bench, judged, SurpriseModel.load(bench.work / "surprise"))
    queries = sorted({row["query"] for row in judged})
    abstracts = list(bench.rows("ranking/cranfield.docs"))
    model = train_surprise([row["text"] for row in abstracts], fields=("text",))
    cranfield = indexed(bench, abstracts, model, field="text")
    yield "| Through | Strength | Real surprises in ten | New hits | Of those, real | Cranfield nDCG@10 |"
    yield "|---|---|---|---|---|---|"
    for name, searcher in {"`search`": by_search, "`boost`": by_boost}.items():
        tops = [
            [
                searcher(bench, foods, matching("title", query, {"term": {"query": query}}), strength)
                for query in queries
            ]
            for strength in STRENGTHS
        ]
        real = [mean(sum(row["grade"] > 0 for row in top) for top in each) for each in tops]
        ndcg = [relevance(bench, cranfield, searcher, strength) for strength in STRENGTHS]
        for at, strength in enumerate(STRENGTHS):
            new = [
                row for top, plain in zip(tops[at], tops[0], strict=True) for row in top if row not in plain
            ]
            share = f"{mean(row['grade'] > 0 for row in new):.0%}" if new else ""
            yield (
                f"| {name} | {strength:g} | {real[at]:.2f} ({real[at] - real[0]:+.2f}) "
                f"| {len(new) / len(queries):.1f} | {share} "
                f"| {ndcg[at]:.3f} ({ndcg[at] / ndcg[0] - 1:+.1%}) |"
            )


def window_report(bench: Bench) -> Iterator[str]:
    """What the rescore window misses where a query has thousands of matches."""
    foods = indexed(bench, bench.foods, SurpriseModel.load(bench.work / "surprise"))
    queries = sorted({row["query"] for row in bench.rows("surprise/foods.judged")})

    def tops(**options: Any) -> list[list[Row]]:
        bodies = (boost({"query": {"match": {"title": query}}}, **options) for query in queries)
        return [reading.search(bench.cluster, foods, body)["hits"]["hits"] for body in bodies]

    exact = tops(exhaustive=True)
    yield "| Form | Hits over 0.9 in ten | Their mean surprise | Hits of the exhaustive top ten |"
    yield "|---|---|---|---|"
    for name, found in {"Default": tops(), "`exhaustive=True`": exact}.items():
        surprises = [hit["_source"]["surprise"]["score"] for hits in found for hit in hits]
        lifted = [surprise for surprise in surprises if surprise > THRESHOLD]
        shared = mean(
            len({hit["_id"] for hit in hits} & {hit["_id"] for hit in best})
            for hits, best in zip(found, exact, strict=True)
        )
        yield f"| {name} | {len(lifted) / len(queries):.1f} | {mean(lifted):.3f} | {shared:.1f} |"


def relevance(bench: Bench, index: str, searcher: Searcher, strength: float) -> float:
    """Mean nDCG@10 over Cranfield's queries."""
    grades: dict[int, dict[int, int]] = defaultdict(dict)
    for row in bench.rows("ranking/cranfield.judgements"):
        grades[row["query_id"]][row["doc_id"]] = row["relevance"]

    def ndcg(query: Row) -> float:
        graded, top = grades[query["id"]], searcher(bench, index, matching("text", query["text"]), strength)
        best = sorted(graded.values(), reverse=True)[:10]
        return dcg([graded.get(row["id"], 0) for row in top]) / dcg(best)

    return mean(map(ndcg, bench.rows("ranking/cranfield.queries")))


def dcg(gains: Sequence[int]) -> float:
    return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains))
