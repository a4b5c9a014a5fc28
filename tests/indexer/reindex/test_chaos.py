"""The short form of `python -m benchmarks.reindex chaos`. It starts two nodes of its own, to crash one."""

import os

from serendex_indexer.cluster.connection import connect
from serendex_indexer.cluster.local import VERSION
from serendex_indexer.install import install
from serendex_indexer.load import load
from tests.support.chaos import Traffic, storm, two_nodes, wait_for_health
from tests.support.corpus import products, surprise_model
from tests.support.jobs import behind, create


def test_no_acknowledged_write_is_lost_and_nothing_deleted_returns():
    with two_nodes(os.environ.get("SERENDEX_ENGINE", VERSION)) as nodes:
        cluster = connect(nodes[0].url)
        create(cluster, "shop-old", shards=3, settings={"number_of_replicas": 1}, aliases={"shop": {}})
        traffic = Traffic(nodes[0].url, "shop", products(500)[0], 6000)
        load(cluster, traffic.rows(), index="shop", id_field="id")
        install(cluster, surprise_model(), index="shop")
        wait_for_health(cluster, "green")

        with traffic:
            moved, rolled_back, rescored = storm(nodes, traffic, "shop", rate=600)

        assert traffic.faults() == []
        assert traffic.search_failures == []
        assert (moved["index"], rolled_back["index"], behind(cluster, "shop")) == (
            "shop-new",
            "shop-old",
            ["shop-old"],
        )
        assert rescored["scored"] > 0
        assert all(traffic.counts[kind] for kind in ("acknowledged", "searches", 403, 429)), traffic.counts
