"""`serve`: run the service until Ctrl-C."""

import socket
from contextlib import suppress
from dataclasses import replace

import uvicorn

from serendex.service.app import create_app
from serendex.service.settings import MAX_CONNECTIONS, MAX_HEAD, Settings
from serendex_models.errors import InputError
from serendex_models.progress import log

_FAREWELL_SECONDS = 10


def serve(settings: Settings, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Blocks. Port 0 takes any free port; the address is logged."""
    everywhere = host in ("0.0.0.0", "::", "")
    # The port comes first, so that a clash is told before the models are loaded.
    with listen(host, port) as listener:
        server = server_for(settings if everywhere else replace(settings, hosts=(*settings.hosts, host)))
        name = "localhost" if everywhere else f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d (Ctrl-C stops it)", name, listener.getsockname()[1])
        with suppress(KeyboardInterrupt):
            server.run([listener])


def server_for(settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings),
        http="h11",  # httptools would buffer headers without limit.
        h11_max_incomplete_event_size=MAX_HEAD,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=_FAREWELL_SECONDS,
        access_log=False,  # A request line holds what a user typed.
        log_level="error",
        proxy_headers=False,
        server_header=False,
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}:{port} ({cause}); choose another --port or --host"
        ) from None
    # asyncio does this only for sockets that it made; without it, replies wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
