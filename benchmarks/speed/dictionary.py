"""Training and suggesting at the largest size: a dictionary of 147,000 terms."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row, command
from benchmarks.speed.terms import time_each, train_on_glossary
from serendex_models.terms.suggester import Suggester


def measure(bench: Bench) -> Iterator[Row]:
    model = bench.scratch / "dictionary"
    seconds, megabytes = train_on_glossary(bench, "dictionary", model)
    yield Row("`train terms` on the 147,000-term dictionary", seconds, "s")
    yield Row("The same, peak memory", megabytes, "MB")
    texts = [row["text"] for row in bench.rows("terms/dictionary.test")]
    yield Row("One suggestion from the dictionary", *time_each(texts, Suggester.load(model).suggest), "ms")
    seconds, megabytes = command("suggest", model, texts[0])
    yield Row("`suggest` from the dictionary, the whole command", seconds, "s")
    yield Row("The same, peak memory", megabytes, "MB")
