"""`serve`: run the service until Ctrl-C."""

import asyncio
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from serendex.service.app import create_app
from serendex.service.settings import HEAD_SECONDS, MAX_CONNECTIONS, MAX_HEAD, Settings
from serendex_models.errors import InputError
from serendex_models.progress import log

_SHUTDOWN_SECONDS = 10
_SPARE_FILES = 200  # Open files left for the cluster's connections and the models.
# Python's default is 5 ms. A prediction gives up the interpreter's lock dozens of times, and beside a busy
# event loop it would wait that long each time.
_SWITCH_SECONDS = 0.0001


def serve(settings: Settings, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Blocks. Port 0 takes any free port; the address is logged."""
    everywhere = host in ("0.0.0.0", "::", "")
    # The port comes first, so that a clash is told before the models are loaded.
    with listen(host, port) as listener:
        server = server_for(settings if everywhere else replace(settings, hosts=(*settings.hosts, host)))
        name = "localhost" if everywhere else f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d (Ctrl-C stops it)", name, listener.getsockname()[1])
        sys.setswitchinterval(_SWITCH_SECONDS)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def server_for(settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings),
        http=_limited_protocol(_connection_limit()),
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        access_log=False,  # A request line holds what a user typed.
        log_level="error",
        proxy_headers=False,
        server_header=False,
    )
    return uvicorn.Server(config)


def _connection_limit() -> int:
    """MAX_CONNECTIONS, or fewer if the system allows no more. Many start a process with 1,024 files."""
    if sys.platform == "win32":
        return 500  # The limit of select() there is 512.
    import resource

    soft, hard = (sys.maxsize if limit < 0 else limit for limit in resource.getrlimit(resource.RLIMIT_NOFILE))
    wanted = min(MAX_CONNECTIONS + _SPARE_FILES, hard)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    return wanted - _SPARE_FILES


def _limited_protocol(max_connections: int) -> type[asyncio.Protocol]:
    # The connections that wait for a request's head, with the timers that end them; the oldest first.
    waiting: dict[HttpToolsProtocol, asyncio.TimerHandle] = {}

    class LimitedProtocol(HttpToolsProtocol):
        """uvicorn's fast protocol, which by itself waits for a head without limit of time or size."""

        _in_body = False  # A refused body may go on arriving after its reply.

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._start_waiting()
            if len(self.connections) > max_connections:
                oldest = next(iter(waiting))  # This very one, if all the others are being answered.
                waiting.pop(oldest).cancel()
                oldest.transport.abort()

        def data_received(self, data: bytes | memoryview) -> None:
            if self in waiting and not self._in_body:
                room = MAX_HEAD - self._head_bytes
                head, data = data[:room], data[room:]
                self._head_bytes += len(head)
                super().data_received(head)
                if data and self in waiting and not (self._in_body or self.transport.is_closing()):
                    self.send_400_response(f"The request line and headers are over {MAX_HEAD:,} bytes.")
            if data and not self.transport.is_closing():
                super().data_received(data)

        def on_headers_complete(self) -> None:
            self._stop_waiting()
            self._in_body = True
            super().on_headers_complete()

        def on_message_complete(self) -> None:
            self._in_body = False
            super().on_message_complete()

        def on_response_complete(self) -> None:
            if not (self.pipeline or self.transport.is_closing()):
                self._start_waiting()
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def _start_waiting(self) -> None:
            self._head_bytes = 0
            waiting[self] = self.loop.call_later(HEAD_SECONDS, self.transport.close)

        def _stop_waiting(self) -> None:
            if timer := waiting.pop(self, None):
                timer.cancel()

    return LimitedProtocol


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}:{port} ({cause}); choose another `port` or `host`"
        ) from None
    # asyncio does this only for sockets that it made; without it, replies wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
