"""/health, /ready, /metrics and /about."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse

from serendex.query.results import field_names
from serendex.service.index import unavailable
from serendex.service.metrics import Metrics
from serendex.service.parts import Parts
from serendex.service.schemas import About, Health
from serendex_indexer.multiplier import STRENGTH


def status_routes(parts: Parts, metrics: Metrics) -> APIRouter:
    router, index = APIRouter(), parts.index

    def refused() -> bool:
        return any(watched.refused for watched in parts.models.values())

    metrics.follow(
        "model_refused", "1 while a model's folder is damaged and the previous model serves.", refused
    )
    if index:
        metrics.follow("cluster_up", "1 while the index answers.", lambda: index.up)

    @router.get("/health", response_model_exclude_none=True)
    async def health() -> Health:
        """200 for as long as the process answers."""
        down = index is not None and not index.up
        return Health(
            status="degraded" if down or refused() else "ok",
            cluster=None if index is None else "down" if down else "up",
            models={name: watched.current.id for name, watched in parts.models.items()},
        )

    @router.get("/ready", response_model_exclude_none=True)
    async def ready() -> Health:
        """503 where nothing can be served. Models work without the cluster, and keep the service ready."""
        if index and not index.up and not parts.models:
            raise unavailable()
        return await health()

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @router.get("/about")
    async def about() -> About:
        target = index.target if index else None
        fields = target.fields if target else parts.settings.fields
        return About(
            suggests=parts.terms is not None,
            index=index.name if index else None,
            installed=target.installed if target else None,
            fields=field_names(fields) if fields else [],
            show=list(parts.settings.show),
            strength=STRENGTH,
        )

    return router
