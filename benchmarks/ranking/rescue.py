"""How often a search by description has a wanted product in its top five, with and without a terms model."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.harness import Bench
from benchmarks.ranking.indices import indexed
from serendex.files.rows import read_rows
from serendex.query.search import search
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.training import train_terms

TUNING = Path(__file__).with_name("products.csv")


def report(bench: Bench) -> Iterator[str]:
    products = list(bench.rows("surprise/products.corpus"))
    index, folder = indexed(bench, products, None), bench.work / "products-terms"
    if not folder.exists():
        train_terms([row["title"] for row in products]).save(folder)
    model = Suggester.load(folder)
    suites = {
        "`shop.described`": [(row["text"], row["wanted"]) for row in bench.rows("terms/shop.described")],
        "Those used for tuning": [(row["text"], row["wanted"].split("|")) for row in read_rows(TUNING)],
    }

    def wanted_hits(text: str, wanted: Sequence[str], terms: Suggester | None) -> list[bool]:
        names = re.compile(rf"\b({'|'.join(map(re.escape, wanted))})(e?s)?\b", re.IGNORECASE)
        hits = search(bench.cluster, text, index=index, fields="title", size=5, terms=terms).hits
        return [bool(names.search(hit.text)) for hit in hits]

    yield "| Descriptions | Number | Top five, plain | Top five, rescued | First hit, rescued |"
    yield "|---|---|---|---|---|"
    for name, rows in suites.items():
        plain, rescued = ([wanted_hits(*row, terms) for row in rows] for terms in (None, model))
        shares = [
            mean(any(hits[:top]) for hits in each) for each, top in ((plain, 5), (rescued, 5), (rescued, 1))
        ]
        yield f"| {name} | {len(rows)} | " + " | ".join(f"{share:.2f}" for share in shares) + " |"
