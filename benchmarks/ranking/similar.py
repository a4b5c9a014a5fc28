"""`similar` beside the engine's `more_like_this`: how many of ten neighbours share a category."""

from collections.abc import Iterator
from statistics import mean, stdev
from typing import Any

from benchmarks.harness import Bench
from benchmarks.ranking.indices import indexed
from serendex.query.similar import similar
from serendex_indexer.cluster import reading
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise

ORIGINS = 500
ABSTRACTS = 5000
# The defaults ignore a word that the document holds only once, so anyone with short texts changes them.
TUNED = {"min_term_freq": 1, "min_doc_freq": 1}


def report(bench: Bench) -> Iterator[str]:
    yield "| Catalogue | `similar` | `more_like_this` | The same, tuned | Lead over the better one |"
    yield "|---|---|---|---|---|"
    foods = [{"title": row["title"], "group": row["category"]} for row in bench.foods]
    yield compared(bench, "Food names", indexed(bench, foods, SurpriseModel.load(bench.work / "surprise")))
    abstracts = [{**row, "title": row["text"]} for row in bench.rows("surprise/nsf.corpus")]
    for name, rows in {
        "Product titles": list(bench.rows("surprise/products.corpus")),
        "Award abstracts": abstracts[:: len(abstracts) // ABSTRACTS][:ABSTRACTS],
    }.items():
        model = train_surprise([row["title"] for row in rows], fields=("title",))
        yield compared(bench, name, indexed(bench, rows, model))


def compared(bench: Bench, name: str, index: str) -> str:
    def hits(query: dict[str, Any], size: int = 10) -> Any:
        return reading.search(bench.cluster, index, {"query": query, "size": size})["hits"]["hits"]

    def precisions(origin: dict[str, Any]) -> list[float]:
        like = {"fields": ["title"], "like": [{"_index": index, "_id": origin["_id"]}]}
        found = [
            [hit.source for hit in similar(bench.cluster, origin["_id"], index=index).hits],
            *(
                [hit["_source"] for hit in hits({"more_like_this": like | options})]
                for options in ({}, TUNED)
            ),
        ]
        return [sum(row["group"] == origin["_source"]["group"] for row in rows) / 10 for rows in found]

    ours, *theirs = zip(*map(precisions, hits(reading.random_query(seed=0), ORIGINS)), strict=True)
    leads = [one - other for one, other in zip(ours, max(theirs, key=mean), strict=True)]
    cells = " | ".join(f"{mean(values):.3f}" for values in (ours, *theirs))
    return f"| {name} | {cells} | {mean(leads):+.3f} ± {stdev(leads) / len(leads) ** 0.5:.3f} |"
