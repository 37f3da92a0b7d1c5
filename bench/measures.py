"""Expression strengths and gaze, against the teacher and OpenFace, on people never trained on."""

import av
import numpy as np
import pandas as pd
from harness import DATA, PEER, ROOT, command, fresh
from readout import targets

import padma_gpu as pg
from padma_gpu.features.measures import EXPRESSIONS, GAZE_NAMES
from tests.support.videos import encode, pictures_of, resized

OPENFACE = DATA / "peer-outputs/openface-714.mp4"
UNSEEN = [
    *(DATA / "clips" / name for name in ("expressive.mp4", "single_face.mp4", "face_noface.mov")),
    OPENFACE,
]
ACTED = sorted(DATA.glob("acted-emotions/videos/*"))


def _track(path):
    return pg.extract(path, device="cpu", appearance=False)


def _worsened(path, folder):
    """The video at 240 lines, heavily compressed."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        width = 2 * round(120 * stream.width / stream.height)
    pictures = [resized(picture, width, 240) for picture in pictures_of(path)]
    folder.mkdir(parents=True, exist_ok=True)
    return encode(folder / f"{path.stem}.mp4", pictures, options={"crf": "32"})


def _ours(videos):
    track = pg.Track.join([_track(video) for video in videos], {})
    return track.measures | {"yaw": track["yaw"], "pitch": track["pitch"]}


def _teachers(videos):
    """The Face Landmarker's blendshapes by name."""
    task, out = DATA / "landmarker/face_landmarker.task", fresh("landmarker")
    command(PEER, ROOT / "bench/peer_landmarker.py", out, task, *videos)
    scores = [np.load(out / f"{n}.npz") for n in range(len(videos))]
    return {name: np.concatenate([each[name] for each in scores]) for name in scores[0]}


def expressions():
    folder = fresh("worsened")
    worsened = [_worsened(video, folder) for video in UNSEEN]
    ours, theirs = _ours(UNSEEN), targets.strengths(_teachers(UNSEEN))
    ours_worse, theirs_worse = _ours(worsened), targets.strengths(_teachers(worsened))
    figures = targets.agreement(ours, theirs)
    for name, scored in figures.items():
        scored["worsened"] = targets.correlation(ours_worse[name], theirs_worse[name])
        scored["teacher_with_itself"] = targets.correlation(theirs[name], theirs_worse[name])
    return {"frames": int(np.isfinite(ours["smile"] + theirs["smile"]).sum()), "measures": figures}


def _eyes_in_head(videos):
    """Pearson's r of our gaze less the head's pose with the teacher's eye-direction scores."""
    ours, theirs = _ours(videos), _teachers(videos)
    look = {name.removeprefix("eyeLook"): scores for name, scores in theirs.items()}
    to_their_right = look["InLeft"] + look["OutRight"] - look["OutLeft"] - look["InRight"]
    down = look["DownLeft"] + look["DownRight"] - look["UpLeft"] - look["UpRight"]
    return {
        "gaze_yaw": targets.correlation(ours["gaze_yaw"] - ours["yaw"], to_their_right),
        "gaze_pitch": targets.correlation(ours["gaze_pitch"] - ours["pitch"], down),
    }


def _portraits(kind):
    return _ours(sorted(DATA.glob(f"portraits/{kind}/*")))


def _rounded(*values):
    return [round(float(value), 3) for value in values]


def gaze():
    ours = _track(OPENFACE)
    theirs = pd.read_csv(OPENFACE.with_suffix(".csv"), skipinitialspace=True)
    portraits, seen = _portraits("*"), np.isfinite(ours["gaze_yaw"])
    angles = -np.degrees(theirs["gaze_angle_x"]), np.degrees(theirs["gaze_angle_y"])
    figures = {"frames": int(seen.sum())}
    for name, angle in zip(GAZE_NAMES, angles, strict=True):
        pair = ours[name][seen], angle.to_numpy()[seen]
        figures[name] = {
            "r": targets.correlation(*pair),
            "mean": _rounded(*map(np.mean, pair)),
            "sd": _rounded(*map(np.std, pair)),
            "portraits": _rounded(np.nanmean(portraits[name]), np.nanstd(portraits[name])),
        }
    figures["blink"] = targets.correlation(ours["eye_closure"], theirs["AU45_r"].to_numpy())
    figures["their_two_eyes"] = targets.correlation(
        *theirs[["gaze_0_x", "gaze_1_x"]].to_numpy()[seen].T
    )
    return figures | {"unseen": _eyes_in_head(UNSEEN), "acted": _eyes_in_head(ACTED[::5])}


def typical():
    """Percentiles on the training sources, as a guide to thresholds."""
    acted = _ours(ACTED)
    rest, smiling = _portraits("neutral"), _portraits("smiling")
    return {
        name: {
            "rest": _rounded(*np.nanpercentile(rest[name], (50, 95))),
            "smiling": _rounded(*np.nanpercentile(smiling[name], (50, 95))),
            "acted": _rounded(*np.nanpercentile(acted[name], (50, 99))),
        }
        for name in EXPRESSIONS
        if not name.endswith(("_left", "_right"))
    }
