"""Flaws: where measurements go wrong, and how often covers and freezes are found."""

import collections
import subprocess
import sys
import time
from pathlib import Path

import degrading
import numpy as np
from harness import DATA, WORK
from pictures import upright_faces

import padma_gpu as pg
from padma_gpu.extraction.extractor import open_recording
from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.flaws.evidence import evidence_of
from padma_gpu.face.flaws.verdicts import flaws_of
from padma_gpu.face.following import STRETCH
from padma_gpu.face.regions import Region
from padma_gpu.face.requests import Request
from padma_gpu.features.flaws import count_flaws
from padma_gpu.files.sources import Source
from padma_gpu.options import Extraction
from tests.support.videos import encode, pictures_of

sys.path.append(str(Path(__file__).with_name("covering")))

ACTED = sorted(DATA.glob("acted-emotions/videos/*.mp4"))
UNSEEN = [
    DATA / name
    for name in (
        "clips/expressive.mp4",
        "clips/single_face.mp4",
        "clips/face_noface.mov",
        "peer-outputs/openface-714.mp4",
    )
]
"""Recordings that played no part in training the read-out, or in choosing its limits."""
HANDS = {"bird.mkv": range(16, 43), "expressive.mp4": range(58, 228)}
"""The frames in which a real hand lies on the lips. The second range is model-labelled."""
SPOILT = {
    "Eye span, pixels": (degrading.smaller, (24, 16, 13, 11, 9)),
    "Share of the light": (degrading.darker, (0.3, 0.15, 0.1, 0.07, 0.05)),
    "Blur, eye spans": (degrading.blurred, (0.02, 0.04, 0.05, 0.06, 0.08)),
    "Lips cut off, eye spans": (degrading.cut_below, (-0.1, 0, 0.1, 0.2, 0.3)),
    "Brow cut off, eye spans": (degrading.cut_beside, (-0.1, 0, 0.1, 0.2, 0.3)),
    "Turned aside, degrees": (degrading.turned_aside, (0, 20, 30, 40, 50)),
    "Turned down, degrees": (degrading.turned_down, (0, 20, 30, 40, 50)),
}


def _track(path):
    return pg.extract(path, device="cpu", workers=1, appearance=False)


def _track_of(pictures):
    """Through a file that loses nothing."""
    options = {"crf": "0", "preset": "ultrafast", "threads": "1"}
    return _track(encode(WORK / "flaws.mkv", pictures, "libx264rgb", "rgb24", options=options))


def _share(flags):
    return round(float(np.mean(flags)), 4) if len(flags) else None


def flaw_limits():
    """The twenty features of spoilt pictures against those of the pictures as they were.

    An error is the root mean square, in standard deviations of each feature over the clips.
    """
    random, figures = np.random.default_rng(0), {}
    stills = [pictures_of(path)[45] for path in ACTED[::7]]
    plain = [_track_of([still] * 4)[3:] for still in stills]
    spread = np.concatenate([each.features for each in plain]).std(0)
    for title, (spoil, amounts) in SPOILT.items():
        figures[title] = []
        for amount in amounts:
            errors, flagged = [], []
            for still, truth in zip(stills, plain, strict=True):
                track = _track_of([spoil(still, truth.landmarks[0], amount, random)] * 4)
                flagged.append(not track.found[3] or track.flaw[3] != "")
                errors.append(
                    np.sqrt(np.mean(((track.features[3] - truth.features) / spread) ** 2))
                )
            error = round(float(np.nanmedian(errors)), 2)
            figures[title].append({"amount": amount, "error": error, "left_out": _share(flagged)})
    return {"pictures": len(stills), "cases": figures}


def _tally(tracks, chosen=True):
    flaw = np.concatenate([track.flaw[track.found & chosen] for track in tracks])
    return {"faces": len(flaw), "flaws": count_flaws(flaw)}


def _with_occluder(faces, name, seed, cuts, start):
    """A synthetic thing is held at the mouth from frame `start`. Returns each frame's flaw, and
    the share of its lips that is hidden. A frame in which the face is lost is "no face"."""
    from canvas import Canvas
    from scenes import occlude

    pictures, hidden = [], np.zeros(len(faces))
    for n, face in enumerate(faces):
        canvas = Canvas(face.picture, face.points, np.random.default_rng([1 << 20, seed]))
        if n >= start:
            occlude(canvas, name, canvas.mouth + canvas.random.normal(0, 0.04, 2), cuts)
            hidden[n] = canvas.hidden_share()
        pictures.append((255 * canvas.pixels.clip(0, 1)).round().astype(np.uint8))
    options = {"crf": "23", "preset": "veryfast", "threads": "1"}
    track = _track(encode(WORK / "flaws.mp4", pictures, options=options))
    return np.where(track.found, track.flaw, "no face"), hidden


def _synthetic_covers():
    from canvas import SURROUND
    from examples import STORED, real_hands
    from scenes import OCCLUDERS

    mesh, cuts, found = CompiledNetwork("mesh"), real_hands(DATA), collections.defaultdict(list)
    for number, path in enumerate(UNSEEN):
        faces = list(upright_faces(path, 2, mesh, STORED, SURROUND))
        faces = faces[HANDS[path.name].stop // 2 + 4 :] if path.name in HANDS else faces
        for name in list(OCCLUDERS)[1:]:
            for seed in range(6):
                first = seed * max(0, len(faces) - 12) // 6
                for case, start in (("for a while", 6), ("throughout", 0)):
                    chosen = faces[first : first + 6 + start]
                    flaw, hidden = _with_occluder(chosen, name, 10 * number + seed, cuts, start)
                    found[name, case].extend(flaw[hidden > 0.5])
    figures = collections.defaultdict(dict)
    for (name, case), flaws in found.items():
        faces = np.array([flaw for flaw in flaws if flaw != "no face"])
        covered, lost = _share(faces == "covered"), len(flaws) - len(faces)
        figures[name][case] = {"frames": len(faces), "covered": covered, "lost": lost}
    return figures


def _real_hands(path):
    track = _track(path)
    hidden = np.isin(track.frame, HANDS.get(path.name, []))
    return {"hand": _tally([track], hidden), "clear": _tally([track], ~hidden)}


def flaw_covers():
    return {
        "unseen": {path.name: _real_hands(path) for path in [DATA / "gestures/bird.mkv", *UNSEEN]},
        "acted": _tally(map(_track, ACTED)),
        "portraits": _tally(map(_track, sorted(DATA.glob("portraits/*/*.jpg")))),
        "synthetic": _synthetic_covers(),
    }


_X264 = "-c:v libx264 -preset veryfast"
_FREEZE = "loop=loop=45:size=1:start=30,setpts=N/30/TB"
_FROZEN = range(31, 75)
FREEZES = {
    "H.264, CRF 23": (_FREEZE, f"{_X264} -crf 23"),
    "H.264, CRF 32, a key frame each second": (_FREEZE, f"{_X264} -crf 32 -g 30"),
    "H.264, 150 kbit/s": (_FREEZE, f"{_X264} -b:v 150k"),
    "VP8, 300 kbit/s": (_FREEZE, "-c:v libvpx -deadline realtime -b:v 300k"),
    "At 10 pictures a second": (f"{_FREEZE},fps=10,fps=30", f"{_X264} -crf 23"),
    "No freeze, CRF 40": ("null", f"{_X264} -crf 40"),
    "No freeze, frames tripled": ("fps=10,fps=30", f"{_X264} -crf 23"),
    "No freeze, slowed fourfold, CRF 28": ("setpts=4*PTS,framerate=30", f"{_X264} -crf 28"),
    "No freeze, slowed fourfold, CRF 40": ("setpts=4*PTS,framerate=30", f"{_X264} -crf 40"),
}


def flaw_freezes():
    """A freeze of 1.5 s is put into each unseen recording and two acted clips. It needs ffmpeg."""
    figures, target = {}, WORK / "flaws.mkv"
    for title, (filters, codec) in FREEZES.items():
        frozen, live = [], []
        for path in [*UNSEEN, *ACTED[::72]]:
            chain = f"scale=-2:'min(ih,360)',fps=30,{filters}"
            arguments = "-i", path, "-an", "-vf", chain, "-frames:v", "150", "-threads", "1"
            ffmpeg = ["ffmpeg", "-v", "error", "-y", *arguments, *codec.split(), target]
            subprocess.run(ffmpeg, check=True)
            track = _track(target)
            held = np.isin(track.frame, _FROZEN if _FREEZE in filters else [])
            frozen.extend(track.flaw[track.found & held] == "frozen")
            live.extend(track.flaw[track.found & ~held] == "frozen")
        figures[title] = {"frozen": _share(frozen), "live": _share(live), "live_frames": len(live)}
    return figures


def flaw_cost():
    """Microseconds a frame on one core: the mesh, the evidence, and the verdicts on an hour."""
    path, mesh, spent = ACTED[0], CompiledNetwork("mesh"), collections.defaultdict(list)
    recording = open_recording(Source(path, path), Extraction(), threads=1)
    frames = list(recording.frames())[STRETCH : 2 * STRETCH]
    size = recording.width, recording.height
    request = Request("mesh", 0, Region(size[0] / 2, size[1] / 2, 0.8 * size[1]))
    for _ in range(40):  # in turns, so that the evidence finds the cache as the mesh leaves it
        began = time.thread_time()
        faces = [mesh.answer(frame, request) for frame in frames]
        between = time.thread_time()
        rows = evidence_of(faces, faces[0], size)
        spent["mesh"].append((between - began) / STRETCH)
        spent["evidence"].append((time.thread_time() - between) / STRETCH)
    hour = np.resize(rows, (108_000, rows.shape[1]))
    for _ in range(3):
        began = time.thread_time()
        flaws_of(hour, np.arange(len(hour)) / 30)
        spent["verdicts"].append((time.thread_time() - began) / len(hour))
    return {name: round(1e6 * float(np.median(each)), 1) for name, each in spent.items()}
