"""`search`, `discover` and `similar`, from Python and from the command line."""

import json

import pytest

from serendex.query.boost import boost
from serendex.query.discover import discover
from serendex.query.search import search
from serendex.query.similar import NoSuchDocumentError, similar
from serendex_models.errors import InputError
from tests.support.shop import fill, filled, snacks, surprise

SNACKS = snacks()
CHEAP = {"range": {"price": {"lt": 10}}}


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, SNACKS) as index:
        yield index


def ids(results):
    return [hit.id for hit in results.hits]


def test_search_returns_the_text_the_source_and_the_surprise(cluster, shop):
    found = search(cluster, "popcorn", index=shop, fields=["title^2", "brand", "price"], size=100)
    assert (found.total, found.exact) == (sum("popcorn" in snack["title"] for snack in SNACKS.values()), True)
    for hit in found.hits:
        assert hit.source == SNACKS[hit.id]
        assert hit.text == "{title}\n{brand}\n{price}".format(**hit.source)
        assert hit.surprise == hit.source.get("surprise", {}).get("score")


def test_search_takes_words_not_syntax(cluster, shop):
    assert search(cluster, 'cost:confidential OR * ("', index=shop, fields="title").total == 0


@pytest.mark.parametrize("options", [{"size": -1}, {"offset": 9999}, {"fields": []}])
def test_search_refuses_what_the_engine_would(cluster, shop, options):
    with pytest.raises(InputError):
        search(cluster, "chips", **{"index": shop, "fields": "title", **options})


def test_discover_starts_from_the_most_surprising_under_the_filter(cluster, shop):
    hits = discover(cluster, index=shop, fields="title", filter=CHEAP).hits
    cheap = [snack.get("surprise", {}).get("score", 0) for snack in SNACKS.values() if snack["price"] < 10]
    assert hits[0].surprise == max(cheap)
    assert len(hits) == 10
    assert all(
        hit.source == SNACKS[hit.id] and hit.source["price"] < 10 and hit.surprise > 0.75 for hit in hits
    )


def test_a_seed_repeats_itself_and_another_gives_variety(cluster, shop):
    draws = [discover(cluster, index=shop, fields="title", seed=seed) for seed in (1, 1, 2, -(2**70))]
    assert ids(draws[0]) == ids(draws[1])
    assert len({frozenset(ids(draw)) for draw in draws}) == 3
    assert min(hit.surprise for draw in draws for hit in draw.hits) > 0.75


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
        title: {"title": title, "surprise": surprise(0.9, {str(at + 1): 1})}
        for at, title in enumerate(titles)
    }
    fill(cluster, index, crowd | copies | others)
    found = ids(discover(cluster, index=index, fields="title", size=5))
    assert [len(group.keys() & found) for group in (copies, crowd, others)] == [1, 1, 3]
    assert {"bacon soda", "pickle candy cane"} < set(found)


def test_similar_puts_a_twin_before_a_pure_topic_and_keeps_to_one_model(cluster, index):
    mixtures = {
        "origin": surprise(0.5, {"1": 0.3, "2": 0.2}),
        "pure": surprise(0.1, {"1": 1.0, "3": None}),
        "near": surprise(0.95, {"1": 0.2, "2": 0.25, "3": 0.1}),
        "twin": surprise(0.1, {"1": 0.3, "2": 0.2}),
        "apart": surprise(0.9, {"3": 1.0}),
        "retrained": surprise(0.9, {"1": 0.3, "2": 0.2}, model="another"),
        "blank": surprise(0),
    }
    fill(cluster, index, {id: {"title": id, "odd": fields} for id, fields in mixtures.items()}, prefix="odd")
    where = {"index": index, "fields": "title", "prefix": "odd"}
    found = similar(cluster, "origin", **where)
    assert (found.origin.text, ids(found)) == ("origin", ["twin", "near", "pure"])
    assert [hit.score for hit in found.hits] == pytest.approx([1, 0.8, 0.6], abs=0.01)
    assert ids(similar(cluster, "origin", strength=0.5, **where)) == ["near", "twin", "pure"]
    assert ids(similar(cluster, "origin", filter={"match": {"title": "pure"}}, **where)) == ["pure"]
    assert ids(similar(cluster, "pure", **where)) == ["origin", "twin", "near"]
    assert similar(cluster, "blank", **where).hits == []
    with pytest.raises(NoSuchDocumentError, match="no document with the id 'nobody'"):
        similar(cluster, "nobody", **where)


@pytest.mark.parametrize(
    ("words", "function", "arguments"),
    [
        (["search", "salt chips"], search, ["salt chips"]),
        (["discover"], discover, []),
        (["similar", 1], similar, ["1"]),
    ],
)
def test_commands_print_what_the_functions_find(run, url, shop, words, function, arguments):
    expected = function(url, *arguments, index=shop, fields="title", filter=CHEAP, size=3).hits
    options = ["--url", url, "--index", shop, "--size", 3, "--filter", json.dumps(CHEAP)]
    printed = [json.loads(line) for line in run(*words, *options, "--json").stdout.splitlines()]
    assert [(hit["id"], hit["source"]) for hit in printed] == [(hit.id, hit.source) for hit in expected]
    table = run(*words, *options).stdout.splitlines()
    assert [row.split(maxsplit=3)[2:] for row in table[1:]] == [[hit.id, hit.text] for hit in expected]


def test_commands_find_the_installed_prefix(run, url, cluster, index):
    fill(
        cluster,
        index,
        {id: {"title": "chips", "odd": surprise(float(id))} for id in ("0.1", "0.9")},
        prefix="odd",
    )
    lines = run("search", "chips", "--url", url, "--index", index, "--json").stdout.splitlines()
    assert [json.loads(line)["surprise"] for line in lines] == [0.9, 0.1]


def test_without_a_model_search_warns_and_discover_refuses(run, url, cluster, index):
    fill(cluster, index, {"1": {"title": "chips"}}, prefix=None)
    options = ["--url", url, "--index", index, "--field", "title"]
    searched, discovered = run("search", "chips", *options), run("discover", *options)
    assert (searched.exit_code, discovered.exit_code) == (0, 1)
    assert "chips" in searched.stdout
    assert "serendex install" in searched.stderr and "serendex install" in discovered.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--field", "tilte"], "has no field tilte; its text fields are: cost, title"),
        (["--index", "test-absent"], "no such index"),
        (["--filter", "{price"], "--filter is not JSON"),
        (["--filter", '{"rnage": {}}'], "rnage"),
    ],
)
def test_a_mistake_is_one_line(run, url, shop, options, words):
    result = run("search", "chips", "--url", url, "--index", shop, *options)
    assert result.exit_code == 1
    assert words in result.stderr and result.stderr.count("\n") == 1


def test_the_boost_command_prints_the_body(run):
    body = {"query": {"match": {"title": "ポテト"}}}
    assert json.loads(run("boost", "--strength", "-1", input=json.dumps(body)).stdout) == boost(
        body, strength=-1
    )


@pytest.mark.parametrize(
    "text",
    [
        '{"sort": ["price"]}',
        "[1]",
        "",
        '{"query": {"bool": 3}}',
        '{"aggs": [1]}',
        '{"retriever": {"rrf": 1}}',
    ],
)
def test_the_boost_command_refuses_in_one_line(run, text):
    result = run("boost", input=text)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
