"""People typing into `serendex serve`: latency at each crowd size, where it saturates, and its memory.

Keys fall at random times whether or not earlier replies have come, and each wait counts from its key, so
a slow service cannot hide by slowing the load. The load shares the machine with the service.
"""

import argparse
import asyncio
import gc
import http.client
import random
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil
import uvloop

from serendex.files.rows import read_rows

KEYS_PER_SECOND = 5
LONGEST = 60  # Characters typed before a person starts on the next search.
BROWSER_CONNECTIONS = 6
MAX_P99_MS = 100  # Past this, or at the first refusal, the service counts as saturated.
CROWDS = (50, 100, 150, 200, 300, 400, 500, 650, 800, 1000, 1250, 1500)

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Service:
    port: int
    process: psutil.Process

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 2**20

    def metric(self, name: str) -> float:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/metrics")
            return float(re.search(rf"\nserendex_{name} (\S+)", connection.getresponse().read().decode())[1])


@dataclass(frozen=True)
class Outcome:
    people: int
    p50: float
    p99: float
    refused: int
    lagging: float
    """The share of keystrokes that the busy service answered with an earlier one's terms."""

    @property
    def saturated(self) -> bool:
        return self.refused > 0 or self.p99 > MAX_P99_MS


@contextmanager
def running(*options: object) -> Iterator[Service]:
    program = Path(sys.executable).with_name("serendex")
    words = [str(program), "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"Serving on \S+:(\d+)", said)):
                line = process.stderr.readline()
                if not line:
                    raise SystemExit(said)
                said += line
            yield Service(int(found[1]), psutil.Process(process.pid))
        finally:
            process.terminate()


def type_at(service: Service, texts: Sequence[str], *, people: int, seconds: float) -> Outcome:
    async def crowd() -> list[list[float | None]]:
        each = [
            _person(service.port, texts, seconds, random.Random(f"{people} {at}")) for at in range(people)
        ]
        return await asyncio.gather(*each)

    before = service.metric("lagging_suggestions_total")
    gc.disable()  # This process's own pauses would count as the service's.
    try:
        waits = [wait for person in uvloop.run(crowd()) for wait in person]
    finally:
        gc.enable()
    answered = [1000 * wait for wait in waits if wait is not None]
    cuts = statistics.quantiles(answered, n=100)
    lagging = (service.metric("lagging_suggestions_total") - before) / len(waits)
    return Outcome(people, cuts[49], cuts[98], len(waits) - len(answered), lagging)


def crowds(service: Service, texts: Sequence[str], *, seconds: float) -> Iterator[Outcome]:
    """Fifty people, then more and more of them until the service saturates."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (min(most_files, BROWSER_CONNECTIONS * CROWDS[-1] + 100), most_files)
    )
    type_at(service, texts, people=10, seconds=2)
    for people in CROWDS:
        yield (outcome := type_at(service, texts, people=people, seconds=seconds))
        if outcome.saturated:
            return


async def _person(port: int, texts: Sequence[str], seconds: float, draw: random.Random) -> list[float | None]:
    connections: asyncio.LifoQueue[Connection | None] = asyncio.LifoQueue()
    for _ in range(BROWSER_CONNECTIONS):
        connections.put_nowait(None)

    async def key(typed: str, pressed: float) -> float | None:
        connection = await connections.get()
        try:
            # A browser asks again if the service closed an idle connection just as the request went out.
            with suppress(OSError, asyncio.IncompleteReadError):
                if connection and not connection[0].at_eof():
                    return await _wait(connection, typed, pressed)
            connection = await asyncio.open_connection("127.0.0.1", port)
            return await _wait(connection, typed, pressed)
        except (OSError, asyncio.IncompleteReadError):
            connection = None
            return None
        finally:
            connections.put_nowait(connection)

    # Each starts somewhere in a text, or a short run would hold only the first keys of each.
    text = draw.choice(texts)[:LONGEST]
    keys, length, when = [], draw.randint(0, len(text)), time.perf_counter()
    end = when + seconds
    while (when := when + draw.expovariate(KEYS_PER_SECOND)) < end:
        if length == len(text):
            text, length = draw.choice(texts)[:LONGEST], 0
        length += 1
        await asyncio.sleep(when - time.perf_counter())
        keys.append(asyncio.create_task(key(text[:length], when)))
    return await asyncio.gather(*keys)


async def _wait(connection: Connection, typed: str, pressed: float) -> float | None:
    """Seconds from the key to its suggestions, or None for a refusal."""
    # Bare HTTP, because a client library would take more of the two cores than the service does.
    reader, writer = connection
    writer.write(f"GET /suggest?q={quote(typed)} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return time.perf_counter() - pressed if head.startswith(b"HTTP/1.1 200") else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terms", help="a term model's folder")
    parser.add_argument("file", type=Path, help="rows whose text is typed")
    parser.add_argument("--text", default="text", help="the column to type")
    parser.add_argument("--seconds", type=float, default=10, help="for each crowd")
    options = parser.parse_args()
    texts = [row[options.text] for row in read_rows(options.file, [options.text]) if row[options.text]]
    with running("--terms", options.terms) as service:
        for outcome in crowds(service, texts, seconds=options.seconds):
            print(
                f"{outcome.people} people: p50 {outcome.p50:.1f} ms, p99 {outcome.p99:.1f} ms, "
                f"{outcome.refused} refused, {outcome.lagging:.0%} lagging, {service.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
