"""Receiving a recording without holding it in memory."""

import asyncio
import logging
from collections.abc import Iterator

from aiohttp import web

_STALL = 60  # seconds without a byte, after which an upload is given up


def chunks_of(request: web.Request, max_mb: int) -> Iterator[bytes]:
    """The request's body as it arrives, for another thread than the loop's to read."""
    _check_size(request.content_length or 0, max_mb)
    return _arriving(request, asyncio.get_running_loop(), max_mb)


def _arriving(
    request: web.Request, loop: asyncio.AbstractEventLoop, max_mb: int
) -> Iterator[bytes]:
    size = 0
    while True:
        reading = asyncio.wait_for(request.content.readany(), _STALL)
        try:
            chunk = asyncio.run_coroutine_threadsafe(reading, loop).result()
        except (OSError, web.RequestPayloadError):
            raise web.HTTPBadRequest(text="The recording did not arrive whole.") from None
        if not chunk:
            return
        _check_size(size := size + len(chunk), max_mb)
        yield chunk


def _check_size(size: int, max_mb: int) -> None:
    if size > max_mb << 20:
        message = f"a recording of over {max_mb} MB was refused; see --max-mb"
        logging.getLogger("padma_gpu").warning(message)
        text = f"The recording is larger than the limit of {max_mb} MB."
        raise web.HTTPRequestEntityTooLarge(max_mb << 20, size, text=text)
