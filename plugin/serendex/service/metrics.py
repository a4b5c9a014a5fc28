"""Prometheus metrics. Labels come from fixed sets, so callers can neither fill memory nor leave text here."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = Counter(
            "serendex_requests", "Requests answered.", ["route", "status"], registry=self.registry
        )
        self._seconds = Histogram(
            "serendex_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=self.registry
        )
        self.empty_suggestions = Counter(
            "serendex_empty_suggestions", "Typed texts that got no suggestion.", registry=self.registry
        )
        self.lagging_suggestions = Counter(
            "serendex_lagging_suggestions",
            "Texts that got an earlier keystroke's terms, under load.",
            registry=self.registry,
        )
        self.rescued_searches = Counter(
            "serendex_rescued_searches",
            "Searches for other words than those sent.",
            ["kind"],
            registry=self.registry,
        )
        for kind in ("spelling", "terms"):
            self.rescued_searches.labels(kind)

    def record(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def add_gauge(self, name: str, meaning: str, read: Callable[[], bool]) -> None:
        Gauge(f"serendex_{name}", meaning, registry=self.registry).set_function(read)
