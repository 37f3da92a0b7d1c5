"""What the page may ask for. A refusal's text is shown to the person; the log has the details."""

import asyncio
import logging
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from time import monotonic
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler

from padma_gpu.collect.checking import Checker
from padma_gpu.collect.consent import Consent
from padma_gpu.collect.scales import Scale
from padma_gpu.collect.sitting import NotAVideoError, Saved, Sitting, WithdrawnError
from padma_gpu.collect.uploads import chunks_of
from padma_gpu.errors import InputError, PadmaError
from padma_gpu.forgetting.command import Forgotten
from padma_gpu.notices import Progress

_log = logging.getLogger("padma_gpu")
_SCRIPTS = ("page", "media", "server", "framing", "question", "words")
_FILES = {"": ("page.html", "text/html"), "page.css": ("page.css", "text/css")}
_FILES |= {f"{name}.js": (f"{name}.js", "text/javascript") for name in _SCRIPTS}
_PATIENCE = 20  # seconds of silence after the last answer, which mean that the page was closed
_LONGEST = 24 * 3600  # seconds of one clip


class Protocol(NamedTuple):
    """What is asked of the person."""

    consent: Consent
    choices: dict[str, str]
    scales: list[Scale]
    rest: float


@dataclass
class Routes:
    sitting: Sitting
    protocol: Protocol
    checker: Checker
    max_mb: int
    progress: Progress
    skipped: set[str] = field(default_factory=set)
    accepted: set[str] = field(default_factory=set)
    """Clips with a poor recording, which the person chose not to watch again."""
    withdrawal: Forgotten | None = None
    _finished: bool = False
    _heard: float | None = None
    """When the page last spoke, once no clip is left."""

    def application(self, secret: str) -> web.Application:
        app = web.Application(middlewares=[_explain])
        reading = dict.fromkeys(_FILES, _file) | {"state": self._state, "clips/{clip}": self._clip}
        app.add_routes(web.get(f"/{secret}/{path}", handler) for path, handler in reading.items())
        acting = {
            "agree": self._agree,
            "look": self._look,
            "clips/{clip}/answer": self._answer,
            "clips/{clip}/correct": self._correct,
            "clips/{clip}/accept": self._accept,
            "clips/{clip}/skip": self._skip,
            "finish": self._finish,
            "withdraw": self._withdraw,
        }
        app.add_routes(web.post(f"/{secret}/{path}", handler) for path, handler in acting.items())
        return app

    def expect_no_page(self) -> None:
        """Nothing is left to do, unless a page from before a restart speaks soon."""
        self._heard = monotonic()

    def is_over(self) -> bool:
        return self._finished or (self._heard is not None and monotonic() - self._heard > _PATIENCE)

    def _clip_of(self, request: web.Request, or_rest: bool = True) -> str:
        clip = request.match_info["clip"]
        if clip not in self.sitting.clips and not (or_rest and clip == self.sitting.rest):
            raise web.HTTPNotFound(text="This page was opened for another person or other clips.")
        return clip

    async def _state(self, request: web.Request) -> web.Response:
        await asyncio.to_thread(self.sitting.mend)
        sitting, protocol, saved = self.sitting, self.protocol, self.sitting.saved()
        left = [clip for clip in sitting.clips if clip not in saved and clip not in self.skipped]
        self.progress("Collecting", 1 - len(left) / len(sitting.clips), 0)
        if not left and self._heard is None:
            _log.info("No clip is left. This ends when the page is finished or closed.")
        self._heard = None if left else monotonic()
        rests = protocol.rest and left and not saved and sitting.rest not in self.skipped
        poor = [clip for clip, row in saved.items() if row.problem and clip not in self.accepted]
        answers = [self._shown(clip, row) for clip, row in saved.items() if clip != sitting.rest]
        return web.json_response(
            {
                "sitting": sitting.key,
                "subject": sitting.subject,
                "consent": protocol.consent._asdict() | {"digest": protocol.consent.digest},
                "choices": list(protocol.choices),
                "scales": [scale._asdict() for scale in protocol.scales],
                "rest": {"clip": sitting.rest, "seconds": protocol.rest or 5, "due": bool(rests)},
                "total": len(sitting.clips),
                "left": len(left),
                "answered": len(answers),
                "answers": answers,
                "saved": len(saved),
                "clip": left[0] if left else None,
                "poor": self._shown(poor[-1], saved[poor[-1]]) if poor else None,
            }
        )

    def _shown(self, clip: str, row: Saved) -> dict[str, Any]:
        affect, order = row.cells["affect"], [self.sitting.rest, *self.sitting.clips]
        choices = {saved: choice for choice, saved in self.protocol.choices.items()}
        return {
            "clip": clip,
            "number": order.index(clip),
            "choice": choices.get(affect, affect),
            "ratings": [row.cells.get(scale.name.casefold(), "") for scale in self.protocol.scales],
            "viewing": row.viewing,
            "problem": row.problem.partition(" (")[0],
        }

    async def _clip(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(self.sitting.clips[self._clip_of(request, or_rest=False)].path)

    async def _agree(self, request: web.Request) -> web.Response:
        if request.query.get("text") != self.protocol.consent.digest:
            raise web.HTTPConflict(text="The text has changed since it was shown to you.")
        await asyncio.to_thread(self.sitting.agree, self.protocol.consent)
        return await self._state(request)

    async def _look(self, request: web.Request) -> web.Response:
        try:
            look = await asyncio.to_thread(self.checker.preview, await request.read())
        except InputError:
            raise web.HTTPUnsupportedMediaType(text="That is not a picture.") from None
        return web.json_response(look._asdict())

    async def _skip(self, request: web.Request) -> web.Response:
        self.skipped.add(clip := self._clip_of(request))
        self.accepted.add(clip)
        if clip == self.sitting.rest:
            _log.info("The resting face was not recorded: the person chose to skip it")
        else:
            _log.error(unplayable(self.sitting, clip))
        return await self._state(request)

    async def _accept(self, request: web.Request) -> web.Response:
        self.accepted.add(self._clip_of(request))
        return await self._state(request)

    def _answer_in(self, request: web.Request) -> dict[str, str]:
        """As cells of the study."""
        choices, scales = self.protocol.choices, self.protocol.scales
        if (choice := request.query.get("choice", "")) not in choices:
            raise web.HTTPBadRequest(text="That answer is not one of the choices.")
        ratings = {scale.name: request.query.get(f"scale:{scale.name}", "") for scale in scales}
        if not all(scale.allows(ratings[scale.name]) for scale in scales):
            raise web.HTTPBadRequest(text="A rating is missing, or is not on its scale.")
        return {"affect": choices[choice], **ratings}

    async def _answer(self, request: web.Request) -> web.Response:
        clip = self._clip_of(request)
        answer = {} if clip == self.sitting.rest else self._answer_in(request)
        name, viewing = self.sitting.name_of(clip), int(_number(request, "viewing", 1))
        check = partial(self.checker.recording, seconds=_number(request, "seconds", 0))
        chunks = chunks_of(request, self.max_mb)
        try:
            saved = await asyncio.to_thread(self.sitting.save, clip, answer, viewing, chunks, check)
        except NotAVideoError as error:
            _log.warning(f"the recording for {name} was refused: {error}")
            raise web.HTTPUnsupportedMediaType(text="The recording is not a video.") from None
        if saved:
            path, fault = saved
            self.accepted.discard(clip)
            _log.info(f"Saved {path}, for {name}")
            if fault:
                _log.warning(f"{path}: {fault}; the page offers to record {name} again")
        return await self._state(request)

    async def _correct(self, request: web.Request) -> web.Response:
        clip = self._clip_of(request, or_rest=False)
        if await asyncio.to_thread(self.sitting.correct, clip, self._answer_in(request)):
            _log.info(f"The answer for {self.sitting.name_of(clip)} was corrected")
        return await self._state(request)

    async def _finish(self, request: web.Request) -> web.Response:
        reply = await self._state(request)
        self._finished = self._heard is not None
        return reply

    async def _withdraw(self, request: web.Request) -> web.Response:
        _log.warning(f"{self.sitting.subject} has withdrawn")
        self.withdrawal = await asyncio.to_thread(self.sitting.withdraw)
        self._finished = True
        return web.json_response({"whole": not (self.withdrawal.kept or self.withdrawal.errors)})


def unplayable(sitting: Sitting, clip: str) -> str:
    return f"{sitting.clips[clip].path}: the browser could not play it, so it was skipped"


def _number(request: web.Request, name: str, default: float) -> float:
    try:
        if 0 <= (value := float(request.query.get(name, default))) <= _LONGEST:
            return value
    except ValueError:
        pass
    raise web.HTTPBadRequest(text=f"The {name} is not a number that is possible.")


async def _file(request: web.Request) -> web.Response:
    name, kind = _FILES[request.path.rpartition("/")[2]]
    return web.Response(
        text=(files("padma_gpu.collect") / name).read_text("utf-8"), content_type=kind
    )


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except WithdrawnError:
        raise web.HTTPGone(text="You have withdrawn, so nothing more is saved.") from None
    except PadmaError as error:
        _log.error(str(error))
        text = "The study's files cannot be read or written. The researcher's terminal says why."
        raise web.HTTPInternalServerError(text=text) from None
