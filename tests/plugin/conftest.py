import pytest


@pytest.fixture(scope="module")
def whole(cluster, tmp_path_factory):
    """The settings of a service with both models and an index."""
    from tests.support.serving import stocked

    with stocked(cluster, tmp_path_factory.mktemp("models")) as settings:
        yield settings
