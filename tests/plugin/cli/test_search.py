"""The `search`, `discover`, `similar` and `boost` commands."""

import json

import pytest

from serendex.query.boost import boost
from serendex.query.discover import discover
from serendex.query.search import search
from serendex.query.similar import similar
from tests.support.shop import CHEAP, fill, filled, snacks, surprise


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, snacks()) as index:
        yield index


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


def test_search_says_which_hits_were_lifted(run, url, cluster, index):
    plain = {str(number): {"title": "chips", "surprise": surprise(0.1)} for number in range(12)}
    fill(cluster, index, plain | {"odd": {"title": "cappuccino chips", "surprise": surprise(1.0)}})
    options = ["search", "chips", "--url", url, "--index", index]
    table, lines = run(*options), run(*options, "--json").stdout.splitlines()
    assert [row.split()[1:3] for row in table.stdout.splitlines() if "*" in row] == [["1.00*", "odd"]]
    assert "* lifted" in table.stderr
    assert [hit["id"] for hit in map(json.loads, lines) if hit["lifted"]] == ["odd"]


def test_commands_find_the_installed_prefix(run, url, cluster, index):
    fill(
        cluster,
        index,
        {id: {"title": "chips", "odd": surprise(float(id))} for id in ("0.1", "0.99")},
        prefix="odd",
    )
    lines = run("search", "chips", "--url", url, "--index", index, "--json").stdout.splitlines()
    assert [json.loads(line)["surprise"] for line in lines] == [0.1, 0.99]


def test_without_a_model_search_warns_and_discover_refuses(run, url, cluster, index):
    fill(cluster, index, {"1": {"title": "chips"}}, prefix=None)
    options = ["--url", url, "--index", index, "--field", "title"]
    searched, discovered = run("search", "chips", *options), run("discover", *options)
    assert (searched.exit_code, discovered.exit_code) == (0, 1)
    assert "chips" in searched.stdout
    assert "give --field" in run("search", "chips", *options[:4]).stderr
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


def test_discover_says_when_it_has_no_more(run, url, shop):
    options = ["discover", "--url", url, "--index", shop, "--size"]
    assert "No more" in run(*options, 100).stderr
    assert "No more" not in run(*options, 1).stderr


def test_search_says_when_no_document_has_all_the_words(run, url, shop):
    options = ["--url", url, "--index", shop]
    assert (
        "No document has kayak.\nDocuments with all the words: 0."
        in run("search", "kayak chips", *options).stderr
    )
    assert run("search", "salt chips", *options).stderr == ""
