import pytest

from serendex.query.similar import NoSuchDocumentError, similar
from serendex_models.errors import InputError
from tests.support.shop import fill, ids, surprise

MIXTURES = {
    "origin": surprise(0.5, {"1": 0.3, "2": 0.2}),
    "pure": surprise(0.1, {"1": 1.0, "3": None}),
    "near": surprise(0.99, {"1": 0.2, "2": 0.25, "3": 0.1}),
    "twin": surprise(0.1, {"1": 0.3, "2": 0.2}),
    "apart": surprise(0.9, {"3": 1.0}),
    "retrained": surprise(0.9, {"1": 0.3, "2": 0.2}, model="another"),
    "blank": surprise(0),
}


@pytest.mark.parametrize("rank_features", [True, False])
def test_topics_rank_the_documents_that_share_the_same_words(cluster, index, rank_features):
    documents = {id: {"title": f"chips {id}", "odd": fields} for id, fields in MIXTURES.items()}
    fill(cluster, index, documents, prefix="odd", rank_features=rank_features)
    found = similar(cluster, "origin", index=index)
    assert (found.origin.text, ids(found)[:3]) == ("chips origin", ["twin", "near", "pure"])
    by_words_alone = found.hits[-1].score
    assert [hit.score / by_words_alone for hit in found.hits] == pytest.approx(
        [3, 2.6, 2.2, 1, 1, 1], abs=0.02
    )
    assert ids(similar(cluster, "origin", index=index, strength=0.5))[:3] == ["near", "twin", "pure"]
    assert ids(similar(cluster, "origin", index=index, filter={"match": {"title": "pure"}})) == ["pure"]
    assert len(similar(cluster, "blank", index=index).hits) == 6
    with pytest.raises(NoSuchDocumentError, match="no document with the id 'nobody'"):
        similar(cluster, "nobody", index=index)


def test_words_rank_the_documents_that_tie_on_topics(cluster, index):
    titles = ["plain crackers", "salted popcorn", "mango chips", "mango lime chips bag", "mango lime chips"]
    fill(cluster, index, {title: {"title": title, "surprise": surprise(0.5)} for title in titles})
    found = similar(cluster, "mango lime chips", index=index)
    assert ids(found) == ["mango lime chips bag", "mango chips", "plain crackers", "salted popcorn"]


def test_an_index_without_a_model_has_neighbours_by_words(cluster, index):
    titles = ["plain crackers", "mango chips", "lime chips"]
    fill(cluster, index, {title: {"title": title, "number": len(title)} for title in titles}, prefix=None)
    assert ids(similar(cluster, "lime chips", index=index, fields=["title", "number"])) == ["mango chips"]


def test_an_id_that_repeats_behind_an_alias_needs_its_index(cluster, index, run, url):
    titles = {"a": {"1": "potato chips", "2": "corn chips"}, "b": {"1": "red guitar", "3": "blue guitar"}}
    for name, some in titles.items():
        fill(cluster, f"{index}-{name}", {id: {"title": title} for id, title in some.items()})
        cluster.request("PUT", f"/{index}-{name}/_alias/{index}")
    assert [ids(similar(cluster, "1", index=index, within=f"{index}-{name}")) for name in "ab"] == [
        ["2"],
        ["3"],
    ]
    assert "blue guitar" in run("similar", 1, "--index", index, "--within", f"{index}-b", "--url", url).stdout
    with pytest.raises(InputError, match=r"both have a document.*`within`"):
        similar(cluster, "1", index=index)
    with pytest.raises(NoSuchDocumentError):
        similar(cluster, "3", index=index, within=f"{index}-a")
    assert similar(cluster, "3", index=index, within="replaced-by-a-copy").origin.text == "blue guitar"
