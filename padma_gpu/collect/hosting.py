"""Serving an application to this machine's browser, and to no page but its own."""

import asyncio
import errno
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from padma_gpu.errors import SetupError

HOST, PORT = "127.0.0.1", 8765
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; media-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Permissions-Policy": "camera=(self), microphone=()",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@contextmanager
def hosted(app: web.Application, port: int | None) -> Iterator[str]:
    """Serve `app` and yield its address. It has a thread, since a notebook's loop is taken."""
    with _listen(port) as listener:
        port = listener.getsockname()[1]
        _protect(app, port)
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
            yield f"http://{HOST}:{port}/"
        finally:
            asyncio.run_coroutine_threadsafe(stop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def _listen(port: int | None) -> socket.socket:
    """Prefer one port, so that a page left open finds a server that was restarted."""
    try:
        return socket.create_server((HOST, PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        in_use = error.errno == errno.EADDRINUSE
        cause = "it is in use" if in_use else os.strerror(error.errno or errno.EINVAL)
        raise SetupError(f"port {port} cannot be used: {cause}; choose another --port") from error


def _protect(app: web.Application, port: int) -> None:
    hosts = {name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost")}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point its own name at this machine, but cannot change the Host header.
        host = request.headers.get("Host", "").lower()
        if host not in hosts:
            raise web.HTTPForbidden(text=f"This page is served only as http://{HOST}:{port}/")
        served_origin, reading = f"http://{host}", request.method in ("GET", "HEAD")
        origin = request.headers.get("Origin", served_origin if reading else None)
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if origin != served_origin or (foreign and request.path != "/"):  # anyone may link to it
            raise web.HTTPForbidden(text="Only the recording page may ask for this.")
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app.middlewares.append(guard)
    app.on_response_prepare.append(add_headers)
