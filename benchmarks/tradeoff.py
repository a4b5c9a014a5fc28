"""What each strength costs in relevance (nDCG@10 on Cranfield) and gains in surprise (on the foods)."""

import argparse
import math
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench
from benchmarks.speed.search import two_word_queries
from serendex.query.search import search
from serendex_indexer.cluster.connection import path
from serendex_indexer.install import install
from serendex_indexer.load import load
from serendex_indexer.multiplier import STRENGTH
from serendex_indexer.processor import Processor
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise

STRENGTHS = (0, 0.05, 0.1, 0.15, STRENGTH, 0.3, 0.5, 1)
COMMON_WORDS = 100


def indexed(bench: Bench, name: str, rows: Iterable[dict[str, Any]], model: SurpriseModel) -> str:
    index, rows = bench.index(name), list(rows)
    mappings = {"properties": {field: {"type": "text", "analyzer": "english"} for field in model.fields}}
    bench.cluster.request(
        "PUT", path(index), body={"settings": {"number_of_shards": 1}, "mappings": mappings}
    )
    install(bench.cluster, model, index=index, client_side=True)
    scored = zip(rows, Processor(model).annotate(rows), strict=True)
    load(bench.cluster, ({**row, "surprise": fields} for row, fields in scored), index=index)
    return index


def relevance(bench: Bench) -> list[float]:
    """Mean nDCG@10 at each strength, with a model trained on the abstracts themselves."""
    abstracts = list(bench.rows("ranking/cranfield.docs"))
    model = train_surprise([row["text"] for row in abstracts], fields=("text",))
    index = indexed(bench, "cranfield", abstracts, model)
    grades: dict[int, dict[int, int]] = defaultdict(dict)
    for row in bench.rows("ranking/cranfield.judgements"):
        grades[row["query_id"]][row["doc_id"]] = row["relevance"]

    def ndcg(query: dict[str, Any], strength: float) -> float:
        hits = search(bench.cluster, query["text"], index=index, fields="text", strength=strength).hits
        graded = grades[query["id"]]
        return dcg([graded.get(hit.source["id"], 0) for hit in hits]) / dcg(
            sorted(graded.values())[::-1][:10]
        )

    queries = list(bench.rows("ranking/cranfield.queries"))
    return [statistics.mean(ndcg(query, strength) for query in queries) for strength in STRENGTHS]


def dcg(gains: Sequence[int]) -> float:
    return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains))


def surprise(bench: Bench) -> dict[str, list[float]]:
    """Mean surprise of the top ten at each strength, for broad queries and for narrower ones."""
    index = indexed(bench, "foods", bench.foods, SurpriseModel.load(bench.work / "surprise"))
    titles = [row["title"] for row in bench.foods]
    words = Counter(
        word for title in titles for word in title.lower().split() if word.isalpha() and len(word) > 3
    )
    kinds = {
        "one word": [word for word, _ in words.most_common(COMMON_WORDS)],
        "two words": two_word_queries(titles),
    }

    def mean(queries: list[str], strength: float) -> float:
        found = (
            search(bench.cluster, text, index=index, fields="title", strength=strength) for text in queries
        )
        return statistics.mean(hit.surprise or 0 for results in found for hit in results.hits)

    return {kind: [mean(queries, strength) for strength in STRENGTHS] for kind, queries in kinds.items()}


def plot(ndcg: list[float], means: dict[str, list[float]], file: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(7, 3.8), layout="constrained")
    changes = [100 * (value / ndcg[0] - 1) for value in ndcg]
    for (kind, values), colour in zip(means.items(), ("#0b6470", "#e8590c"), strict=True):
        rises = [value - values[0] for value in values]
        axes.plot(rises, changes, "o-", color=colour, markersize=4, label=f"Food queries of {kind}")
        for strength, point in zip(STRENGTHS[1:], zip(rises[1:], changes[1:], strict=True), strict=True):
            label = f"{strength:g} (default)" if strength == STRENGTH else f"{strength:g}"
            axes.annotate(label, point, xytext=(5, 4), textcoords="offset points", color=colour, fontsize=8)
    axes.set(xlabel="Rise in the top ten's mean surprise", ylabel="Change in Cranfield nDCG@10 (%)")
    axes.set_title("What each strength buys, and what it costs", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data")
    parser.add_argument(
        "--work", type=Path, required=True, help="the demo's foods.jsonl.gz and surprise model"
    )
    parser.add_argument("--url", help="a cluster to use in place of a local engine")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/tradeoff.svg"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, options.work, Path(scratch), options.url)
        with bench.cleanup:
            ndcg, means = relevance(bench), surprise(bench)
    print("| Strength | nDCG@10 | " + " | ".join(f"Mean surprise, {kind}" for kind in means) + " |")
    print("|---|---|---|---|")
    for at, strength in enumerate(STRENGTHS):
        cells = [f"{values[at]:.3f} ({values[at] - values[0]:+.3f})" for values in means.values()]
        print(f"| {strength:g} | {ndcg[at]:.3f} ({ndcg[at] / ndcg[0] - 1:+.1%}) | {' | '.join(cells)} |")
    plot(ndcg, means, options.plot)


if __name__ == "__main__":
    main()
