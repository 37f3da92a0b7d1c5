"""Serving an application to this machine's browser, and to no page but its own."""

import asyncio
import errno
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from padma_gpu.collect.address import Address
from padma_gpu.errors import SetupError

HOST, PORT = "127.0.0.1", 8765
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; media-src 'self'; "
        f"connect-src 'self' http://{HOST}:*; "  # the server may come back on another port
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Permissions-Policy": "camera=(self), microphone=()",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Padma": "collect",
}


@contextmanager
def hosted(app: web.Application, address: Address, port: int | None) -> Iterator[tuple[str, int]]:
    """Serve `app`, and yield its link and port. It has a thread: a notebook's loop is taken."""
    with _listen(port, address.ports) as listener:
        port = listener.getsockname()[1]
        _protect(app, address, port)
        loop = asyncio.new_event_loop()
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.4)

        async def start() -> None:
            await runner.setup()
            await web.SockSite(runner, listener).start()

        async def stop() -> None:
            await runner.cleanup()
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            await loop.shutdown_default_executor()

        thread = threading.Thread(target=loop.run_forever, name="padma-collect", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(start(), loop).result()
            yield f"http://{HOST}:{port}/{address.secret}/", port
        finally:
            asyncio.run_coroutine_threadsafe(stop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def _listen(port: int | None, earlier: list[int]) -> socket.socket:
    """Prefer the sitting's `earlier` ports, so that a page left open finds a restarted server."""
    for preferred in [] if port else [*earlier, PORT] if port is None else earlier:
        with suppress(OSError):
            return socket.create_server((HOST, preferred))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        cause = "it is in use" if in_use else os.strerror(error.errno or errno.EINVAL)
        raise SetupError(f"port {port} cannot be used: {cause}; choose another --port") from error


def _hosts(ports: list[int]) -> set[str]:
    names = HOST, "localhost"
    return {name if port == 80 else f"{name}:{port}" for name in names for port in ports}


def _protect(app: web.Application, address: Address, port: int) -> None:
    hosts, page = _hosts([port]), f"/{address.secret}/"
    left_open = {f"http://{host}" for host in _hosts(address.ports) - hosts}

    def knows_secret(request: web.Request) -> bool:
        given = request.raw_path.partition("?")[0].removeprefix("/").partition("/")[0]
        return secrets.compare_digest(given.encode(errors="replace"), address.secret.encode())

    def is_left_open(request: web.Request) -> bool:
        return request.headers.get("Origin") in left_open and knows_secret(request)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point its own name at this machine, but cannot change the Host header.
        host = request.headers.get("Host", "").lower()
        if host not in hosts:
            raise web.HTTPForbidden(text=f"This page is served only from http://{HOST}:{port}/")
        if not knows_secret(request):
            raise web.HTTPForbidden(
                text="This page was opened for another person, or its address is not whole."
            )
        if request.path == page.removesuffix("/"):
            raise web.HTTPFound(page)
        served_origin, reading = f"http://{host}", request.method in ("GET", "HEAD")
        origin = request.headers.get("Origin", served_origin if reading else None)
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        is_own = origin == served_origin and (
            not foreign or request.path == page
        )  # or a link to it
        if not (is_own or is_left_open(request)):
            raise web.HTTPForbidden(text="Only the recording page may ask for this.")
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        if is_left_open(request):
            response.headers["Access-Control-Allow-Origin"] = request.headers["Origin"]
            response.headers["Access-Control-Expose-Headers"] = "X-Padma"

    app.middlewares.append(guard)
    app.on_response_prepare.append(add_headers)
