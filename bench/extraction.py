"""Extraction's accuracy, start-up, memory and options. `throughput.py` has its speed."""

import itertools
import os
import shutil

import numpy as np
import videos
from harness import DATA, PADMA, PEER, ROOT, command, fresh, in_turns, timed
from throughput import agreement

import padma_gpu as pg
from padma_gpu.compute.devices import Machine, cores


def extract(folder, *options, device="cpu", statuses=(0,), appearance=False):
    arguments = "extract", folder, "-o", fresh("tracks"), "--device", device, *options
    arguments += () if appearance else ("--no-appearance",)
    return command(*PADMA, *arguments, statuses=statuses)


def landmarks():
    """On the real clips, as they are."""
    paths = [
        *DATA.glob("clips/*.m*"),
        *DATA.glob("peer-outputs/*.mp4"),
        *videos.sources(faces=True),
    ]
    command(PEER, ROOT / "bench/peer_mediapipe.py", out := fresh("peer"), cores(), *paths)
    ours = [pg.extract(path, device="cpu", appearance=False).landmarks for path in paths]
    theirs = [np.load(out / f"{n}.npy") for n in range(len(paths))]
    return agreement(ours, theirs) | {"clips": len(paths)}


def start_up():
    clip = videos.make("clips", 1, 90, (640, 480))[0]
    script = f"import padma_gpu as pg; pg.extract({str(clip)!r}, device='cpu')"
    contenders = {
        "`padma --help`": lambda: command(*PADMA, "--help"),
        "`padma doctor`": lambda: command(*PADMA, "doctor"),
        "`padma demo`": lambda: command(*PADMA, "demo", "-o", fresh("demo-run")),
        "`padma extract`, a 3-second clip": lambda: extract(clip, appearance=True),
        "Python, `pg.extract`, the same clip": lambda: command(PADMA[0], "-c", script),
        "MediaPipe, the same clip": lambda: command(
            PEER, ROOT / "bench/peer_mediapipe.py", fresh("peer"), 1, clip
        ),
    }
    return in_turns(contenders, 3)


def memory():
    return {
        str(frames): extract(videos.make("long", 1, frames, (640, 480))[0])
        for frames in (8_000, 80_000)
    }


def descriptors():
    """What keeping appearance, or all of SIFT, adds to the time and to a track."""
    (path,) = videos.make("long", 1, 8_000, (640, 480))

    def run(*options, appearance):
        figures = extract(path, *options, appearance=appearance)
        size = sum(file.stat().st_size for file in (videos.WORK / "tracks").glob("0*"))
        return figures | {"bytes_a_frame": round(size / 8_000)}

    contenders = {
        "`--no-appearance`": lambda: run(appearance=False),
        "the default": lambda: run(appearance=True),
        "`--sift`": lambda: run("--sift", appearance=True),
    }
    return in_turns(contenders, 3)


def decoders():
    (path,) = videos.make("long", 1, 8_000, (640, 480))
    return in_turns(
        {name: lambda n=name: extract(path, "--decoder", n) for name in ("pyav", "decord")}, 1
    )


def bulk():
    """2,000 half-second clips, of which 1% are empty, junk or cut off."""
    from tests.support.studies import read_table
    from tests.support.videos import encode, pictures_of

    (folder := fresh("bulk")).mkdir()
    pictures = pictures_of(videos.sources(True)[0])[20:35]
    sound = encode(
        videos.WORK / "sound.mp4", pictures, muxing={"movflags": "faststart"}
    ).read_bytes()
    damaged = [
        (b"", "failed"),
        (b"junk" * 999, "failed"),
        (sound[: len(sound) * 3 // 4], "partial"),
    ]
    files = [(sound, "ok") if n % 100 else damaged[n // 100 % 3] for n in range(2000)]
    figures = {}
    for start, end in ((0, 200), (200, 2000)):
        for n in range(start, end):
            (folder / f"{n}.mp4").write_bytes(files[n][0])
        figures[str(end)] = extract(folder, statuses=(1,))
    arguments = "extract", folder, "-o", videos.WORK / "tracks", "--no-appearance"
    again = command(*PADMA, *arguments, statuses=(1,))
    statuses = [row["status"] for row in read_table(videos.WORK / "tracks/inputs.csv")]
    right = sum(got == status for got, (_, status) in zip(statuses, files, strict=True))
    shutil.rmtree(folder)
    return figures | {"again": again, "right": right}


def other_tools():
    """An OpenFace file of 50,000 rows and 714 columns."""
    import pandas as pd
    import pyarrow.csv

    from padma_gpu.face.vertices import IBUG
    from padma_gpu.files.landmarks import read_landmarks

    header, *rows = (DATA / "peer-outputs/openface-714.csv").read_text().splitlines()
    with (path := videos.WORK / "openface.csv").open("w") as file:
        print(header, file=file)
        for n, row in zip(range(50_000), itertools.cycle(rows)):
            print(f"{n + 1}, 0, {n / 30:.3f},{row.split(',', 3)[3]}", file=file)
    calls = {
        "padma, reading": lambda: read_landmarks(path, IBUG),
        "padma, reading and features": lambda: pg.extract(path),
        "`pyarrow.csv.read_csv`": lambda: pyarrow.csv.read_csv(path),
        "`pandas.read_csv`": lambda: pd.read_csv(path),
    }
    figures = in_turns(
        {name: lambda c=call: {"seconds": timed(c)[0]} for name, call in calls.items()}, 3
    )
    path.unlink()
    return figures


def fan(device="cpu", frames=6):
    """Both with seeded random weights on the same pictures. face-alignment is given the boxes."""
    import torch

    from padma_gpu.face.weights import models_folder
    from tests.support.fan import peer, write_random_weights
    from tests.support.videos import encode, pictures_of

    pictures = list(itertools.islice(itertools.cycle(pictures_of(videos.sources(True)[0])), frames))
    home = fresh("fan")
    write_random_weights(folder := home / "hub/checkpoints")
    clip = encode(home / "clip.mp4", pictures)
    points = pg.extract(clip, device=device).landmarks[..., :2]
    boxes = [[box] for box in np.hstack([points.min(1), points.max(1)]).tolist()]
    for file in models_folder().glob("*.safetensors"):
        shutil.copy(file, folder)
    before = dict(os.environ)
    os.environ.update(TORCH_HOME=str(home), PADMA_MODELS=str(folder))
    try:
        from padma_gpu.extraction.extractor import open_engine
        from padma_gpu.extraction.jobs import Allotment
        from padma_gpu.face.tracking import Tracker
        from padma_gpu.video.pyav import PyAVRecording

        engine = open_engine(Allotment(Machine.resolve(device)), "fan")
        theirs = peer(device, compile=device == "cpu")
        batch = torch.tensor(np.array(pictures)).permute(0, 3, 1, 2)
        calls = {
            "padma": lambda: list(Tracker(PyAVRecording(clip), engine, landmarker="fan")),
            "face-alignment": lambda: theirs.get_landmarks_from_batch(batch, boxes),
        }
        contenders = {name: lambda c=call: {"seconds": timed(c)[0]} for name, call in calls.items()}
        in_turns(contenders, 1)  # loading and compiling are not timed
        figures = in_turns(contenders, 3)
        engine.close()
    finally:
        os.environ.clear()
        os.environ.update(before)
        shutil.rmtree(home)
    return figures | {"frames": frames}
