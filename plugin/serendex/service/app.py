"""The ASGI application: the routes that the settings call for, the page, and what becomes of errors."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp

from serendex.query.similar import NoSuchDocumentError
from serendex.service.backend import Backend
from serendex.service.guard import Guard, refusal
from serendex.service.routes.search import search_routes
from serendex.service.routes.status import status_routes
from serendex.service.routes.suggest import SuggestRoute
from serendex.service.schemas import Problem
from serendex.service.settings import Settings
from serendex_models.errors import InputError

# Named here because the system's own table of types can be wrong, and browsers then refuse the scripts.
_PAGE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "A foreign Host, or a body that cannot be read."},
    422: {"model": Problem, "description": "A parameter is missing, unknown, malformed or past its limit."},
    503: {"model": Problem, "description": "The service is overloaded, or the index is out of reach."},
}
_NO_PAGE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>No such page</title><link rel="stylesheet" href="{home}page.css">
<header><p>There is no page at this address. <a href="{home}">Go to the search page.</a></p></header>"""
_NEEDS = {
    "/suggest": "--terms DIR",
    **dict.fromkeys(("/explain", "/score"), "--surprise DIR"),
    **dict.fromkeys(("/search", "/discover", "/similar"), "--index NAME"),
}


def create_app(settings: Settings) -> ASGIApp:
    """Load the models, check the index, and make the service.

    Args:
        settings: What to serve. A cluster that is down is no error; searches answer 503 until it is up.

    Returns:
        An ASGI application. Its server must run the lifespan events.

    Raises:
        SerendexError: A model cannot be loaded, or the cluster refuses the index or its fields.
    """
    backend = Backend(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with backend.running():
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
            404: _not_found,
        },
    )
    routed: ASGIApp = app
    if backend.terms:
        suggest = SuggestRoute(backend)
        app.include_router(suggest.router)
        routed = suggest.ahead_of(app)
    if backend.index:
        app.include_router(search_routes(backend, backend.index))
    if backend.surprise:
        from serendex.service.routes.surprise import surprise_routes  # It imports the model's libraries.

        app.include_router(surprise_routes(backend, backend.surprise))
    app.include_router(status_routes(backend))
    _add_page(app)
    guarded = Guard(routed, hosts=settings.hosts, metrics=backend.metrics)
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
    unknown = first["type"] == "extra_forbidden"
    cause = "no such parameter; /openapi.json lists them" if unknown else first["msg"]
    return refusal(HTTPException(422, f"{place}: {cause}"))


async def _unusable(_: Request, error: InputError) -> Response:
    return refusal(HTTPException(404 if isinstance(error, NoSuchDocumentError) else 422, str(error)))


async def _not_found(request: Request, _: Exception) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_NO_PAGE.format(home="../" * (request.scope["path"].count("/") - 1) or "./"), 404)
    needs = _NEEDS.get(request.scope["path"])
    advice = f"start the service with {needs} to have it" if needs else "/openapi.json lists the routes"
    return refusal(HTTPException(404, f"no such route; {advice}"))
