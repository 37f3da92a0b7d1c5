"""What the page may ask for. A refusal's text is shown to the person; the log has the details."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from padma_gpu.collect.sitting import NotAVideoError, Sitting
from padma_gpu.errors import PadmaError
from padma_gpu.notices import Progress

_log = logging.getLogger("padma_gpu")
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/media.js": ("media.js", "text/javascript"),
}
_STALL = 60  # seconds without a byte, after which an upload is given up


@dataclass
class Routes:
    sitting: Sitting
    choices: dict[str, str]
    consent: list[str]
    """The researcher's own paragraphs."""
    max_mb: int
    progress: Progress
    skipped: set[str] = field(default_factory=set)
    finished: threading.Event = field(default_factory=threading.Event)
    """Set when the page is told that no clip is left."""

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_explain])
        app.add_routes(web.get(path, _file) for path in _FILES)
        app.router.add_get("/state", self._state)
        app.router.add_get("/clips/{clip}", self._clip)
        app.router.add_post("/clips/{clip}/answer", self._answer)
        app.router.add_post("/clips/{clip}/skip", self._skip)
        return app

    def _clip_of(self, request: web.Request) -> str:
        if request.match_info["clip"] not in self.sitting.clips:
            raise web.HTTPNotFound(text="This page was opened for another person or other clips.")
        return request.match_info["clip"]

    async def _state(self, request: web.Request) -> web.Response:
        unanswered, total = self.sitting.unanswered(), len(self.sitting.clips)
        left = [clip for clip in unanswered if clip not in self.skipped]
        self.progress("Collecting", 1 - len(left) / total, 0)
        if not left:
            self.finished.set()
        return web.json_response(
            {
                "sitting": self.sitting.key,
                "subject": self.sitting.subject,
                "consent": self.consent,
                "choices": list(self.choices),
                "total": total,
                "left": len(left),
                "answered": total - len(unanswered),
                "clip": left[0] if left else None,
            }
        )

    async def _clip(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(self.sitting.clips[self._clip_of(request)].path)

    async def _skip(self, request: web.Request) -> web.Response:
        self.skipped.add(clip := self._clip_of(request))
        _log.error(unplayable(self.sitting, clip))
        return await self._state(request)

    async def _answer(self, request: web.Request) -> web.Response:
        clip, choice = self._clip_of(request), request.query.get("choice", "")
        if choice not in self.choices:
            raise web.HTTPBadRequest(text="That answer is not one of the choices.")
        self._check_size(request.content_length or 0)
        chunks, name = (
            self._chunks(request, asyncio.get_running_loop()),
            self.sitting.clips[clip].name,
        )
        try:
            path = await asyncio.to_thread(self.sitting.save, clip, self.choices[choice], chunks)
        except NotAVideoError as error:
            _log.warning(f"the recording for {name} was refused: {error}")
            raise web.HTTPUnsupportedMediaType(text="The recording is not a video.") from None
        if path:
            _log.info(f"Saved {path}, for {name}")
        return await self._state(request)

    def _check_size(self, size: int) -> None:
        if size > self.max_mb << 20:
            _log.warning(f"a recording of over {self.max_mb} MB was refused; see --max-mb")
            text = f"The recording is larger than the limit of {self.max_mb} MB."
            raise web.HTTPRequestEntityTooLarge(self.max_mb << 20, size, text=text)

    def _chunks(self, request: web.Request, loop: asyncio.AbstractEventLoop) -> Iterator[bytes]:
        """The request's body as it arrives, for another thread than the loop's to read."""
        size = 0
        while True:
            reading = asyncio.wait_for(request.content.readany(), _STALL)
            try:
                chunk = asyncio.run_coroutine_threadsafe(reading, loop).result()
            except (OSError, web.RequestPayloadError):
                raise web.HTTPBadRequest(text="The recording did not arrive whole.") from None
            if not chunk:
                return
            self._check_size(size := size + len(chunk))
            yield chunk


def unplayable(sitting: Sitting, clip: str) -> str:
    return f"{sitting.clips[clip].path}: the browser could not play it, so it was skipped"


async def _file(request: web.Request) -> web.Response:
    name, kind = _FILES[request.path]
    return web.Response(
        text=(files("padma_gpu.collect") / name).read_text("utf-8"), content_type=kind
    )


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except PadmaError as error:
        _log.error(str(error))
        text = "The study's files cannot be read or written. The researcher's terminal says why."
        raise web.HTTPInternalServerError(text=text) from None
