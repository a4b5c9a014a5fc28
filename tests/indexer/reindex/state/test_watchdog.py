"""A job in a process of its own is killed or suspended during its write block, and nobody runs a command."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from serendex_indexer.reindex.job import reindex
from tests.support.jobs import behind, contents, create, described, eventually, found_ids, numbered, put

PAUSING_IN_THE_BLOCK = """
import sys, time
from serendex_indexer.reindex.state.block import Block

def pause(self, cluster, block_writes=Block.block_writes):
    block_writes(self, cluster)
    print("blocked", flush=True)
    time.sleep(600)

Block.block_writes = pause
url, index, to, max_block = sys.argv[1:]
"""
LIBRARY = "import serendex; serendex.reindex(client, index=index, to=to, max_block=float(max_block))"
CALLERS = {
    "command": "from serendex.cli.main import main\n"
    "main(['reindex', '--url', url, '--index', index, '--to', to, '--max-block', max_block])",
    "elasticsearch": "from tests.support.official import official_client\n"
    f"client = official_client(url)\n{LIBRARY}",
    "opensearch": f"from opensearchpy import OpenSearch\nclient = OpenSearch(url)\n{LIBRARY}",
}


@pytest.fixture
def blocking_job(cluster, url, index):
    create(cluster, f"{index}-1", aliases={index: {}})
    put(cluster, index, numbered(20))

    @contextmanager
    def start(caller, max_block):
        program = [sys.executable, "-c", PAUSING_IN_THE_BLOCK + CALLERS[caller]]
        arguments = [url, index, f"{index}-2", str(max_block)]
        with subprocess.Popen([*program, *arguments], stdout=subprocess.PIPE, text=True) as job:
            try:
                assert job.stdout.readline() == "blocked\n"
                assert is_blocked(cluster, index)
                yield job
            finally:
                job.kill()

    return start


def is_blocked(cluster, index):
    return "index.blocks.write" in described(cluster, index)["settings"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("caller", CALLERS)
def test_the_block_ends_by_itself_after_kill_9(cluster, index, blocking_job, caller):
    with blocking_job(caller, max_block=600) as job:
        watchdogs = psutil.Process(job.pid).children()
        job.kill()
        eventually(lambda: not is_blocked(cluster, index))
        put(cluster, index, {"open": {}})
        eventually(lambda: all(map(has_ended, watchdogs)))

    assert described(cluster, index)["aliases"] == {index: {}}
    assert found_ids(cluster, f"{index}-*") == sorted([*numbered(20), "open"])
    reindex(cluster, index=index, to=f"{index}-2")
    assert contents(cluster, f"{index}-2") == numbered(20) | {"open": {}}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")
def test_the_block_of_a_suspended_job_ends_after_max_block(cluster, index, blocking_job):
    with blocking_job("command", max_block=2) as job:
        job.send_signal(signal.SIGSTOP)
        eventually(lambda: not is_blocked(cluster, index))
        put(cluster, index, {"open": {}})
    assert behind(cluster, index) == [f"{index}-1"]


def test_a_job_that_ends_well_leaves_no_process(cluster, index):
    create(cluster, index)
    before = psutil.Process().children()
    reindex(cluster, index=index, to=f"{index}-2")
    assert psutil.Process().children() == before
