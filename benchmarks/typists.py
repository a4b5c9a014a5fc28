"""People typing into `serendex serve`: latency at each crowd size, where it saturates, and its memory.

Keys fall at random times whether or not earlier replies have come, and each wait counts from its key, so
a slow service cannot hide by slowing the load. The load shares the machine with the service.
"""

import argparse
import asyncio
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil

from serendex.files.rows import read_rows

KEYS_PER_SECOND = 5
LONGEST = 60  # Characters typed before a person starts on the next search.
BROWSER_CONNECTIONS = 6
PATIENCE_MS = 100  # Past this p99, or at the first refusal, the service counts as saturated.

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Service:
    port: int
    process: psutil.Process

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 2**20


@dataclass(frozen=True)
class Outcome:
    people: int
    p50: float
    p99: float
    refused: int

    @property
    def saturated(self) -> bool:
        return self.refused > 0 or self.p99 > PATIENCE_MS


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
        each = [_person(service.port, texts, seconds, random.Random(seed)) for seed in range(people)]
        return await asyncio.gather(*each)

    waits = [wait for person in asyncio.run(crowd()) for wait in person]
    answered = [1000 * wait for wait in waits if wait is not None]
    cuts = statistics.quantiles(answered, n=100)
    return Outcome(people, cuts[49], cuts[98], len(waits) - len(answered))


def crowds(service: Service, texts: Sequence[str], *, seconds: float) -> Iterator[Outcome]:
    """Fifty people, then more and more of them until the service saturates."""
    type_at(service, texts, people=10, seconds=2)
    people = 50
    while True:
        yield (outcome := type_at(service, texts, people=people, seconds=seconds))
        if outcome.saturated:
            return
        people = round(people * 1.25)


async def _person(port: int, texts: Sequence[str], seconds: float, draw: random.Random) -> list[float | None]:
    loop = asyncio.get_running_loop()
    connections: asyncio.LifoQueue[Connection | None] = asyncio.LifoQueue()
    for _ in range(BROWSER_CONNECTIONS):
        connections.put_nowait(None)

    async def key(typed: str, pressed: float) -> float | None:
        connection = await connections.get()
        try:
            if connection is None or connection[0].at_eof():
                connection = await asyncio.open_connection("127.0.0.1", port)
            return loop.time() - pressed if await _suggest(connection, typed) else None
        except (OSError, asyncio.IncompleteReadError):
            connection = None
            return None
        finally:
            connections.put_nowait(connection)

    keys, text, length, when = [], "", 0, loop.time()
    end = when + seconds
    while (when := when + draw.expovariate(KEYS_PER_SECOND)) < end:
        if length == len(text):
            text, length = draw.choice(texts)[:LONGEST], 0
        length += 1
        await asyncio.sleep(when - loop.time())
        keys.append(asyncio.create_task(key(text[:length], when)))
    return await asyncio.gather(*keys)


async def _suggest(connection: Connection, typed: str) -> bool:
    """Bare HTTP, because a client library would take more of the two cores than the service does."""
    reader, writer = connection
    writer.write(f"GET /suggest?q={quote(typed)} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return head.startswith(b"HTTP/1.1 200")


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
                f"{outcome.refused} refused, {service.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
