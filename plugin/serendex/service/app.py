"""The ASGI application: the routes that the settings call for, the page, and what becomes of errors."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from serendex.query.similar import NoSuchDocumentError
from serendex.service.guard import Guard, refusal
from serendex.service.index import unavailable
from serendex.service.index_routes import index_routes
from serendex.service.metrics import Metrics
from serendex.service.model_routes import surprise_routes, term_routes
from serendex.service.parts import Parts
from serendex.service.schemas import Problem
from serendex.service.settings import Settings
from serendex.service.status_routes import status_routes
from serendex_models.errors import ClusterError, InputError
from serendex_models.progress import log

# Named here because the system's own table of types can be wrong, and browsers then refuse the scripts.
_PAGE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "A foreign Host, or a body that cannot be read."},
    422: {"model": Problem, "description": "A parameter is missing, malformed or past its limit."},
    503: {"model": Problem, "description": "The service is overloaded, or the cluster does not answer."},
}
_NEEDS = {
    "/suggest": "--terms DIR",
    **dict.fromkeys(("/explain", "/score"), "--surprise DIR"),
    **dict.fromkeys(("/search", "/discover", "/similar"), "--index NAME"),
}


def create_app(settings: Settings) -> ASGIApp:
    """Loads the models and checks the index, so a mistake in the settings is raised here."""
    parts, metrics = Parts(settings), Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with parts.running():
            yield

    app = FastAPI(
        title="Serendex",
        version=version("serendex"),
        lifespan=lifespan,
        responses=_REFUSALS,
        docs_url=None,  # Both viewers load from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            RequestValidationError: _invalid,
            InputError: _unusable,
            ClusterError: _cluster_failed,
            404: _not_found,
        },
    )
    if parts.terms:
        app.include_router(term_routes(parts, parts.terms))
    if parts.index:
        app.include_router(index_routes(parts, parts.index))
    if parts.surprise:
        app.include_router(surprise_routes(parts, parts.surprise))
    app.include_router(status_routes(parts, metrics))
    _add_page(app)
    guarded = Guard(app, hosts=settings.hosts, metrics=metrics)
    if not settings.origins:
        return guarded
    return CORSMiddleware(guarded, allow_origins=settings.origins, allow_methods=["GET", "POST"])


def _add_page(app: FastAPI) -> None:
    for file in (files("serendex") / "web").iterdir():
        if kind := _PAGE_TYPES.get(file.name.rpartition(".")[2]):
            address = "/" if file.name == "index.html" else f"/{file.name}"
            app.add_route(address, Response(file.read_bytes(), media_type=kind), ["GET"])  # type: ignore[arg-type]


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    """One line, without the echo of the input that FastAPI would add."""
    first = error.errors()[0]
    if first["loc"] == ("body",):
        return refusal(HTTPException(422, "body: send a JSON object, with Content-Type: application/json"))
    place = ".".join(map(str, first["loc"])).encode(errors="replace").decode()[:100]
    return refusal(HTTPException(422, f"{place}: {first['msg']}"))


async def _unusable(_: Request, error: InputError) -> Response:
    return refusal(HTTPException(404 if isinstance(error, NoSuchDocumentError) else 422, str(error)))


async def _cluster_failed(_: Request, error: ClusterError) -> Response:
    """The engine's words can hold its address and the query, so neither caller nor log gets them."""
    if "maxClauseCount" in str(error):
        return refusal(HTTPException(422, "q has more words than the cluster allows; send fewer"))
    if error.kind in ("connection", "timeout") or error.status in (429, 502, 503, 504):
        return refusal(unavailable())
    log.warning("The cluster refused a search (%s %s)", error.status or "on one shard:", error.kind)
    return refusal(HTTPException(502, "the search cluster refused the search; see the service's log"))


async def _not_found(request: Request, _: Exception) -> Response:
    needs = _NEEDS.get(request.scope["path"])
    advice = f"start the service with {needs} to have it" if needs else "/openapi.json lists the routes"
    return refusal(HTTPException(404, f"no such route; {advice}"))
