from collections import Counter

import pytest

from serendex_indexer.cluster.sample import sample
from serendex_models.errors import InputError
from tests.support.dialect import without_sequence_numbers
from tests.support.jobs import create, intercepted, put


def test_every_part_of_the_index_has_the_same_chance_and_little_else_travels(cluster, index):
    create(cluster, index, shards=3)
    put(cluster, index, {str(n): {"n": n} for n in range(9000)}, routing="one crowded shard")
    put(cluster, index, {str(n): {"n": n} for n in range(9000, 10_000)})
    cluster.request("POST", f"/{index}/_refresh")
    travelled = []

    def hook(request, send):
        status, answer = send(request)
        travelled.extend(answer.get("hits", {}).get("hits", []))
        return status, answer

    rows = sample(intercepted(cluster, hook), index=index, fields=["n"], size=2000)

    tenths = Counter(row["n"] // 1000 for row in rows)
    assert len({row["n"] for row in rows}) == len(rows) == 2000
    assert all(130 < tenths[tenth] < 270 for tenth in range(10))  # 200, give or take five deviations
    assert len(travelled) < 2600
    assert sample(cluster, index=index, fields=["n"], size=2000) == rows
    assert sample(cluster, index=index, fields=["n"], size=2000, seed=1) != rows


def test_a_small_index_is_taken_whole_with_its_fields_by_dotted_name(cluster, index):
    documents = [
        {"a": {"b": "nested"}, "c": "x"},
        {"a.b": "dotted"},
        {"a": [{"b": "one"}, {}, {"b": "two"}]},
        {"other": 1},
    ]
    put(cluster, index, dict(enumerate(documents)))
    cluster.request("POST", f"/{index}/_refresh")
    assert sample(cluster, index=index, fields=["a.b", "c"], size=10) == [
        {"a.b": "nested", "c": "x"},
        {"a.b": "dotted", "c": None},
        {"a.b": ["one", "two"], "c": None},
    ]


def test_an_empty_index_or_a_wrong_field_is_named(cluster, index):
    create(cluster, index)
    with pytest.raises(InputError, match="has no documents"):
        sample(cluster, index=index, fields=["title"], size=10)
    put(cluster, index, {"1": {"title": "chips"}})
    cluster.request("POST", f"/{index}/_refresh")
    with pytest.raises(InputError, match=r"has titel in its _source.*text fields are: title"):
        sample(cluster, index=index, fields=["titel"], size=10)


def test_an_index_without_sequence_numbers_is_sampled(site):
    site.create()
    site.write(*({"title": f"tea {number}"} for number in range(100)))
    rows = sample(without_sequence_numbers(site.cluster), index=site.name, fields=["title"], size=10)
    assert len({row["title"] for row in rows}) == 10
