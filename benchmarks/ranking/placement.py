"""What `search` and `boost` do to a first page: on a hardware shop's real queries, and on the foods."""

from collections.abc import Iterator, Sequence
from statistics import mean
from typing import NamedTuple

from benchmarks.harness import Bench
from benchmarks.ranking.boost import Row, Searcher, by_boost, by_search, dcg, matching
from benchmarks.ranking.indices import indexed
from serendex_indexer.multiplier import STRENGTH
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise


class Page(NamedTuple):
    plain: list[Row]
    changed: list[Row]

    @property
    def new(self) -> list[Row]:
        return [row for row in self.changed if row not in self.plain]


def report(bench: Bench, split: str = "test") -> Iterator[str]:
    """Settings are chosen with the `split` "train"."""
    titles, queries = list(bench.rows("ranking/hardware.docs")), list(bench.rows(f"ranking/hardware.{split}"))
    hardware = indexed(bench, titles, train_surprise([row["title"] for row in titles]))
    model, graded = SurpriseModel.load(bench.work / "surprise"), list(bench.rows("surprise/foods.judged"))
    judged, foods = indexed(bench, graded, model), indexed(bench, bench.foods, model)
    names = sorted({row["query"] for row in graded})

    def column(searcher: Searcher) -> dict[str, str]:
        def page(index: str, text: str, *filters: Row) -> Page:
            body = matching("title", text, *filters)
            return Page(searcher(bench, index, body, 0), searcher(bench, index, body, STRENGTH))

        return {
            **on_hardware([page(hardware, query["text"]) for query in queries], queries),
            **on_judged_foods([page(judged, name, {"term": {"query": name}}) for name in names]),
            **on_all_foods([page(foods, name) for name in names]),
        }

    placed, boosted = column(by_search), column(by_boost)
    yield "| At the default strength | `search` | `boost` |"
    yield "|---|---|---|"
    yield from (f"| {name} | {placed[name]} | {boosted[name]} |" for name in placed)


def on_hardware(pages: Sequence[Page], queries: Sequence[Row]) -> dict[str, str]:
    plain, changed = (mean(map(ndcg, tops, queries)) for tops in zip(*pages, strict=True))
    return {
        "Hardware: pages with a new hit": f"{mean(bool(page.new) for page in pages):.1%}",
        "Hardware: first hit changed": first_changed(pages),
        "Hardware: most new hits in ten": str(max(len(page.new) for page in pages)),
        f"Hardware: nDCG@10 against the plain {plain:.3f}": f"{changed / plain - 1:+.2%}",
    }


def on_judged_foods(pages: Sequence[Page]) -> dict[str, str]:
    real = [row["grade"] > 0 for page in pages for row in page.new]
    return {"Judged foods: new hits that are real surprises": f"{sum(real)} of {len(real)}"}


def on_all_foods(pages: Sequence[Page]) -> dict[str, str]:
    counts = [len(page.new) for page in pages]
    alike = [
        any(row["category"] == plain["category"] for plain in page.plain)
        for page in pages
        for row in page.new
    ]
    return {
        "All foods: first hit changed": first_changed(pages),
        "All foods: new hits in ten, mean and most": f"{mean(counts):.1f}, {max(counts)}",
        "All foods: new hits in a category of the plain ten": f"{sum(alike)} of {len(alike)}",
    }


def first_changed(pages: Sequence[Page]) -> str:
    return f"{mean(page.plain[:1] != page.changed[:1] for page in pages):.1%}"


def ndcg(top: Sequence[Row], query: Row) -> float:
    """Grades run from 1 to 3, and a title that was not judged gains nothing."""
    gains = {id: grade - 1 for id, grade in query["judged"].items()}
    best = dcg(sorted(gains.values(), reverse=True)[:10])
    return best and dcg([gains.get(row["id"], 0) for row in top]) / best
