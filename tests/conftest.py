import os
import uuid

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from serendex.cli.main import main
from serendex_indexer.cluster.connection import connect
from serendex_indexer.cluster.local import VERSION, LocalEngine

pytest_plugins = ["tests.support.ingest", "tests.support.dialect"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "url" in item.fixturenames:
            item.add_marker("engine")


@pytest.fixture(scope="session")
def url():
    """SERENDEX_URL's cluster, or else a local OpenSearch (of SERENDEX_ENGINE's version)."""
    if given := os.environ.get("SERENDEX_URL"):
        yield given
        return
    with LocalEngine(os.environ.get("SERENDEX_ENGINE", VERSION)) as engine:
        yield engine.url


@pytest.fixture(scope="session")
def cluster(url):
    return connect(url)


@pytest.fixture
def index(cluster):
    """A name that no index has. Every index whose name starts with it is deleted afterwards."""
    name = f"test-{uuid.uuid4().hex[:10]}"
    yield name
    found = cluster.request("GET", f"/_resolve/index/{name}*", params={"expand_wildcards": "all"})
    for stream in found["data_streams"]:
        cluster.request("DELETE", f"/_data_stream/{stream['name']}", missing_ok=True)
    for made in found["indices"]:
        cluster.request("DELETE", f"/{made['name']}", missing_ok=True)


@pytest.fixture
def run():
    """The command line, in this process. An exception that would be a traceback fails the test."""

    def invoke(*arguments, **options):
        return CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False, **options)

    return invoke


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    """Jobs count their waits for quiet documents in rounds."""
    monkeypatch.setattr("serendex_indexer.reindex.quiet.ROUND_SECONDS", 0.05)
