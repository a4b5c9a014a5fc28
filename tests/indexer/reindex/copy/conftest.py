import pytest

from tests.support.jobs import create, numbered, put


@pytest.fixture
def old(cluster, index):
    """Three shards of documents, behind the alias `index`."""
    create(cluster, f"{index}-1", shards=3, aliases={index: {}})
    put(cluster, index, numbered(300))
    return f"{index}-1"


@pytest.fixture
def new(index):
    return f"{index}-2"
