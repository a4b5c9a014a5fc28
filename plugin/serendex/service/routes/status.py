"""/health, /ready, /metrics and /about."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse

from serendex.query.target import field_names
from serendex.service.backend import Backend
from serendex.service.index import unavailable
from serendex.service.schemas import About, Health
from serendex_indexer.multiplier import STRENGTH


def status_routes(backend: Backend) -> APIRouter:
    router, index, live, metrics = APIRouter(), backend.index, backend.live, backend.metrics

    def refused() -> bool:
        return any(watched.refused for watched in backend.models.values())

    metrics.add_gauge(
        "model_refused", "1 while a model's folder is damaged and the previous model serves.", refused
    )
    metrics.add_gauge(
        "model_mismatch",
        "1 while the served surprise model is not the installed one.",
        lambda: bool(backend.mismatch),
    )
    if live:
        metrics.add_gauge(
            "words_in_memory", "1 while the index's words are followed.", lambda: live.following
        )
    if index:
        metrics.add_gauge("cluster_up", "1 while the index answers.", lambda: index.up)

    @router.get("/health", response_model_exclude_none=True)
    async def health() -> Health:
        """200 for as long as the process answers."""
        down = index is not None and not index.up
        return Health(
            status="degraded" if down or refused() or (live and not live.following) else "ok",
            cluster=None if index is None else "down" if down else "up",
            models={name: watched.current.id for name, watched in backend.models.items()},
            warning="; ".join(filter(None, [backend.mismatch, live.warning if live else None])) or None,
        )

    @router.get("/ready", response_model_exclude_none=True)
    async def ready() -> Health:
        """503 during the first read of the index, and where there is no model and the cluster is down."""
        if index and not index.up and not backend.models:
            raise unavailable(index.problem)
        if live and index and index.up and not live.tried.is_set():
            raise unavailable(live.warning)
        return await health()

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @router.get("/about")
    async def about() -> About:
        target = index.target if index else None
        fields = target.fields if target else backend.settings.fields
        return About(
            suggests=backend.terms is not None,
            index=index.name if index else None,
            installed=target.installed if target else None,
            fields=field_names(fields) if fields else [],
            show=list(backend.settings.show),
            facets=list(backend.settings.facets),
            strength=STRENGTH,
        )

    return router
