import random
from string import ascii_lowercase

import pytest

from serendex.query.discover import discover
from serendex_indexer.install import install
from serendex_indexer.processor import Processor
from tests.support.corpus import surprise_model
from tests.support.dialect import without_sequence_numbers
from tests.support.jobs import create, put, write
from tests.support.shop import CHEAP, FLAVOURS, fill, filled, ids, snacks, surprise

SNACKS = snacks(3000)


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, SNACKS) as index:
        yield index


def test_discover_starts_from_the_most_surprising_under_the_filter(cluster, shop):
    hits = discover(cluster, index=shop, fields="title", filter=CHEAP).hits
    cheap = [snack.get("surprise", {}).get("score", 0) for snack in SNACKS.values() if snack["price"] < 10]
    assert hits[0].surprise == max(cheap)
    assert len(hits) == 10
    assert all(
        hit.source == SNACKS[hit.id] and hit.source["price"] < 10 and hit.surprise >= 0.95 for hit in hits
    )


def test_a_seed_repeats_itself_and_another_gives_variety(cluster, shop):
    draws = [discover(cluster, index=shop, fields="title", seed=seed) for seed in (1, 1, 2, -(2**70))]
    assert ids(draws[0]) == ids(draws[1])
    assert len({frozenset(ids(draw)) for draw in draws}) == 3
    assert min(hit.surprise for draw in draws for hit in draw.hits) >= 0.95


def test_discover_looks_past_a_crowd_of_one_topic_and_of_one_title(cluster, index):
    crowd = {id: {**snack, "surprise": surprise(0.99)} for id, snack in list(SNACKS.items())[:200]}
    copies = {
        f"copy{size}": {
            "title": f"Cappuccino Potato CHIPS, {size} oz",
            "surprise": surprise(1, {str(size): 1}),
        }
        for size in range(10, 90)
    }
    titles = ["寿司味のアイスクリーム", "寿司味のアイスクリーム 大", "bacon soda", "pickle candy cane"]
    others = {
        title: {"title": title, "surprise": surprise(0.96, {str(at + 1): 1})}
        for at, title in enumerate(titles)
    }
    fill(cluster, index, crowd | copies | others)
    found = ids(discover(cluster, index=index, fields="title", size=5))
    assert [len(group.keys() & found) for group in (copies, crowd, others)] == [1, 1, 3]
    assert {"bacon soda", "pickle candy cane"} < set(found)


def test_a_seed_needs_no_sequence_numbers(cluster, shop):
    draws = [discover(without_sequence_numbers(cluster), index=shop, seed=seed) for seed in (1, 1, 2)]
    assert ids(draws[0]) == ids(draws[1]) != ids(draws[2])


@pytest.mark.parametrize("seed", [None, 3])
def test_pages_fit_together_and_end_where_the_surprises_do(cluster, shop, seed):
    options = {"index": shop, "text": "chips", "seed": seed}
    whole = discover(cluster, size=100, **options)
    pages = [discover(cluster, size=7, offset=start, **options) for start in range(0, whole.total, 7)]
    assert [id for page in pages for id in ids(page)] == ids(whole)
    assert [page.more for page in pages] == [True] * (len(pages) - 1) + [False]
    assert 7 < whole.total < 100
    assert all(hit.surprise >= 0.95 and "chips" in hit.text for hit in whole.hits)


def test_ordinary_documents_are_never_offered(cluster, shop):
    found = discover(cluster, index=shop, filter={"range": {"surprise.score": {"lt": 0.95}}})
    assert (found.hits, found.total, found.more) == ([], 0, False)


def scored_high(titles):
    rows = [{"title": title} for title in titles]
    scored = zip(rows, Processor(surprise_model()).annotate(rows), strict=True)
    return {
        row["title"]: {**row, "surprise": {**found, "score": 0.99, "rank": 0.99}} for row, found in scored
    }


def test_a_hit_whose_text_changed_after_scoring_is_skipped(cluster, index):
    create(cluster, index, mappings={"properties": {"title": {"type": "text"}}})
    install(cluster, surprise_model(), index=index, client_side=True)
    put(cluster, index, scored_high(["espresso potato chips", "guitar popcorn"]))
    write(cluster, index, {"update": {"_id": "guitar popcorn"}}, {"doc": {"title": "salted pretzels"}})
    write(cluster, index, {"update": {"_id": "espresso potato chips"}}, {"doc": {"price": 3}})
    cluster.request("POST", f"/{index}/_refresh")
    assert ids(discover(cluster, index=index)) == ["espresso potato chips"]


def test_dynamically_mapped_scores_are_enough(cluster, index):
    fill(cluster, index, SNACKS, rank_features=False)
    assert discover(cluster, index=index).hits[0].surprise == max(
        snack.get("surprise", {}).get("score", 0) for snack in SNACKS.values()
    )


NOTE = "Ships within two working days from our warehouse. Returns are free for thirty days after delivery. "
JAPANESE_NOTE = "ご注文から二営業日以内に倉庫より発送いたします。返品は到着後三十日間無料で承ります。"
LAYOUTS = {
    "in its own field": lambda name, seller: {"title": name, "body": NOTE},
    "after the name": lambda name, seller: {"title": f"{name}. {NOTE}"},
    "long and first": lambda name, seller: {"title": f"{NOTE * 8} {name}"},
    "in Japanese": lambda name, seller: {"title": f"{name}。{JAPANESE_NOTE}"},
    "one for each seller": lambda name, seller: {"title": f"{name}. {seller}"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_shared_boilerplate_makes_no_duplicate_and_hides_none(cluster, index, layout):
    draw = random.Random(0)

    def words(count):
        return " ".join("".join(draw.choices(ascii_lowercase, k=6)) for _ in range(count))

    sellers, names = [words(20) for _ in range(8)], [words(3) for _ in range(400)]
    documents = {
        name: {**LAYOUTS[layout](name, sellers[at // 50]), "surprise": surprise(draw.uniform(0.01, 0.9))}
        for at, name in enumerate(names)
    }
    surprising = names[::10]
    for at, name in enumerate(surprising):
        documents[name]["surprise"] = surprise(0.99)
        variant = LAYOUTS[layout](f"{name} XL 12", sellers[at // 5])
        documents[f"variant {at}"] = {**variant, "surprise": surprise(0.96)}
    fill(cluster, index, documents)
    found = discover(cluster, index=index, fields=list(documents[names[0]])[:-1], size=100)
    assert sorted(ids(found)) == sorted(surprising)


def test_many_variants_of_a_long_title_are_not_taken_for_boilerplate(cluster, index):
    title = "Inflatable unicorn horn for cats, with an elastic strap and a gift box, scented with"
    variants = {name: {"title": f"{title} {name}", "surprise": surprise(0.99)} for name in FLAVOURS}
    fill(cluster, index, snacks(200) | variants)
    assert len(variants.keys() & ids(discover(cluster, index=index, size=100))) == 1
