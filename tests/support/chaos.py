"""Writers and a searcher that keep at an index on a two-node cluster, while jobs on it are killed."""

import json
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from serendex_indexer.cluster.connection import connect
from serendex_indexer.cluster.local import LocalEngine, free_port
from serendex_indexer.cluster.reading import refresh, scroll
from serendex_indexer.cluster.retries import with_retries
from serendex_models.errors import ClusterError

_BATCH = 10


@contextmanager
def two_nodes(version, *, heap="512m"):
    """The first is the only one that can lead. Their write queues are so short that they often answer 429."""
    ports = [free_port(), free_port()]
    role = "cluster_manager,data,ingest"
    nodes = [
        LocalEngine(
            version,
            heap=heap,
            settings={
                "node.name": f"node{number}",
                "node.roles": role if number == 0 else "data,ingest",
                "transport.port": port,
                "discovery.seed_hosts": f"127.0.0.1:{ports[0]}",
                "cluster.initial_cluster_manager_nodes": "node0",
                "thread_pool.write.queue_size": 3,
            },
        )
        for number, port in enumerate(ports)
    ]
    with ExitStack() as stack:
        for node in nodes:
            stack.callback(node.close)
            node.start(wait=False)
        for node in nodes:
            node.wait()
        yield nodes


def wait_for_health(cluster, status):
    params = {"wait_for_status": status, "wait_for_nodes": 2, "timeout": "60s"}
    with_retries(lambda: cluster.request("GET", "/_cluster/health", params=params))


class Traffic:
    """Document `n` starts as {"id": n, "title": titles[n % len(titles)]}, for n below `size`.

    Each writer has ids of its own and repeats a request until it is acknowledged, so `changed` is exactly
    what the index must hold in the end: a document, or None for one that must stay deleted.
    """

    def __init__(self, url, index, titles, size, *, seed=0, writers=3, pause=0.05):
        self.changed = {}
        self.counts = Counter()
        self.search_failures = []
        self.longest_block = 0.0
        self.outage = False
        self._cluster, self._index, self._titles, self._size = connect(url), index, titles, size
        self._pause, self._writers = pause, writers
        self._stop, self._counting = threading.Event(), threading.Lock()
        self._threads = [
            threading.Thread(target=self._write, args=(number, seed), daemon=True)
            for number in range(writers)
        ]
        self._threads.append(threading.Thread(target=self._search, daemon=True))

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join(0 if kind else 60)
            assert kind or not thread.is_alive(), "writes are still refused"

    def rows(self):
        return (self._first(number) for number in range(self._size))

    def faults(self):
        """How the index differs from what was acknowledged."""
        refresh(self._cluster, self._index)
        faults, found = [], 0
        for hits in scroll(self._cluster, self._index, {"_source": {"excludes": ["surprise"]}}, page=4000):
            found += len(hits)
            faults += [
                f"{hit['_id']} is {hit['_source']}, not {wanted}"
                for hit in hits
                if hit["_source"] != (wanted := self._expected(int(hit["_id"])))
            ]
        live = self._size + sum(
            (now is not None) - (number < self._size) for number, now in self.changed.items()
        )
        return faults + ([] if found == live else [f"{found} documents, not {live}"])

    def _first(self, number):
        return (
            {"id": number, "title": self._titles[number % len(self._titles)]} if number < self._size else None
        )

    def _expected(self, number):
        return self.changed[number] if number in self.changed else self._first(number)

    def _write(self, writer, seed):
        draw = random.Random(f"{seed} {writer}")
        while not self._stop.wait(self._pause):
            # Half of the writes fall on a few ids, which are so deleted and created again many times.
            limits = [draw.choice([100, self._size * 11 // 10 // self._writers]) for _ in range(_BATCH)]
            numbers = dict.fromkeys(draw.randrange(limit) * self._writers + writer for limit in limits)
            self._send([self._operation(number, draw) for number in numbers])

    def _operation(self, number, draw):
        fresh = {"id": number, "title": draw.choice(self._titles), "stamp": draw.getrandbits(40)}
        verb = draw.choice(["index", "update", "delete"]) if self._expected(number) else "index"
        self.changed[number] = None if verb == "delete" else fresh
        lines = [{verb: {"_id": number}}, *{"index": [fresh], "update": [{"doc": fresh}], "delete": []}[verb]]
        return "".join(json.dumps(line) + "\n" for line in lines)

    def _send(self, operations):
        blocked_since = None
        while operations:
            start = time.monotonic()
            try:
                items = self._cluster.request(
                    "POST", f"/{self._index}/_bulk", body="".join(operations).encode()
                )["items"]
                statuses = [
                    result["status"] if "error" in result else "acknowledged"
                    for item in items
                    for result in item.values()
                ]
            except ClusterError as error:
                statuses = [error.status] * len(operations)
            with self._counting:
                self.counts.update(statuses)
            blocked_since = blocked_since or (start if 403 in statuses else None)
            if operations := [
                each for each, status in zip(operations, statuses, strict=True) if status != "acknowledged"
            ]:
                time.sleep(0.02)
        if blocked_since:
            self.longest_block = max(self.longest_block, time.monotonic() - blocked_since)

    def _search(self):
        while not self._stop.wait(0.02):
            excused = self.outage
            try:
                answer = self._cluster.request(
                    "POST", f"/{self._index}/_search", body={"query": {"match": {"title": self._titles[0]}}}
                )
                whole = (
                    answer["hits"]["hits"] and answer["_shards"]["successful"] == answer["_shards"]["total"]
                )
                failure = None if whole else str(answer["_shards"])
            except ClusterError as error:
                failure = str(error)
            self.counts["searches"] += 1
            if failure and not (excused or self.outage):
                self.search_failures.append(failure)


@contextmanager
def job(url, index, *options):
    """`serendex reindex` in a process of its own."""
    command = [
        Path(sys.executable).with_name("serendex"),
        "reindex",
        "--url",
        url,
        "--index",
        index,
        "--json",
        *map(str, options),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def summary(process):
    output = process.communicate()[0]
    assert process.returncode == 0, "the job failed"
    return json.loads(output)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "the job ended too soon"
        time.sleep(0.01)


def storm(nodes, traffic, index, *, rate, seed=0, restart=1):
    """Move the alias `index`, roll back, and score in place. Each job is killed once, and so is a node."""
    draw, cluster = random.Random(seed), connect(nodes[0].url)
    victim, new = nodes[restart], f"{index}-new"

    def working():
        return cluster.request("GET", "/_tasks", params={"actions": "*reindex,*byquery"})["nodes"]

    def blocked():
        return cluster.request("GET", f"/{index}/_settings/index.blocks.write")

    def killed_when(condition, delay, *options):
        with job(victim.url, index, *options) as process:
            wait_until(condition, process)
            time.sleep(delay)

    killed_when(working, draw.random(), "--to", new, "--rate", rate)
    with job(victim.url, index, "--to", new, "--rate", rate) as process:
        time.sleep(1 + draw.random())
        wait_until(working, process)
        traffic.outage = True
        victim.stop(kill=True)
        victim.start()
        wait_for_health(cluster, "yellow")  # The engine may give up on a replica after a crash.
        traffic.outage = False
        moved = summary(process)
    killed_when(blocked, 0, "--rollback")
    with job(victim.url, index, "--rollback") as process:
        rolled_back = summary(process)
    killed_when(working, draw.random(), "--rate", rate)
    with job(victim.url, index) as process:
        return moved, rolled_back, summary(process)
