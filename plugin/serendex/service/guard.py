"""What every request passes first: the Host check, the limits on bodies, safe headers and the metrics."""

import asyncio
import time
import traceback
from collections.abc import Sequence

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException as Refusal
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serendex.service.metrics import Metrics
from serendex.service.settings import MAX_BODY
from serendex.service.workers import overloaded
from serendex_models.progress import log

_LOCAL = ("localhost", "127.0.0.1", "::1")
_UPLOADS = 16  # With MAX_BODY, this bounds the memory that bodies can take.
_UPLOAD_SECONDS = 10
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),  # The page's address holds what was typed.
    (b"cache-control", b"no-cache"),
]


class Guard:
    def __init__(self, app: ASGIApp, *, hosts: Sequence[str], metrics: Metrics) -> None:
        self._app = app
        self._hosts = {host.lower().strip("[]") for host in (*_LOCAL, *hosts)}
        self._metrics = metrics
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 0

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = {**message, "headers": [*message["headers"], *_HEADERS]}
            await send(message)

        try:
            await self._admit(scope, receive, reply)
        except Refusal as error:
            await refusal(error)(scope, receive, reply)
        except Exception as error:
            # The message may quote what a user typed, so it is left out.
            log.error(
                "%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__, limit=-8))
            )
            if not status:
                await refusal(HTTPException(500, "the service failed; see its log"))(scope, receive, reply)
        self._metrics.record(
            getattr(scope.get("route"), "path", "") or "other", status, time.perf_counter() - start
        )

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        self._check_host(headers.get("host", ""), scope)
        if int(headers.get("content-length", 0)) > MAX_BODY:
            raise _too_large()
        if scope["method"] != "POST":
            return await self._app(scope, receive, send)
        if self._uploads == _UPLOADS:
            raise overloaded()
        self._uploads += 1
        try:
            await self._app(scope, _limited(receive), send)
        finally:
            self._uploads -= 1

    def _check_host(self, header: str, scope: Scope) -> None:
        """Stops DNS rebinding. The socket's own address is no one's domain, and health probes use it."""
        name = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
        own, _ = scope.get("server") or (None, None)
        if name.lower() not in self._hosts and name != own and "*" not in self._hosts:
            raise HTTPException(400, "this Host is not served; start the service with --allow-host NAME")


def refusal(error: Refusal) -> Response:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


def _limited(receive: Receive) -> Receive:
    """A chunked body states no length, so it is counted as it comes."""
    deadline, size = asyncio.get_running_loop().time() + _UPLOAD_SECONDS, 0

    async def counted() -> Message:
        nonlocal size
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(
                408, f"the body took over {_UPLOAD_SECONDS} s to arrive; send it again"
            ) from None
        size += len(message.get("body", b""))
        if size > MAX_BODY:
            raise _too_large()
        return message

    return counted


def _too_large() -> HTTPException:
    return HTTPException(413, f"the body is over {MAX_BODY:,} bytes; send fewer texts at a time")
