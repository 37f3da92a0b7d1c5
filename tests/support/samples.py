"""Writes a release's samples of every format, from a tiny synthetic study.

    python -m tests.support.samples /srv/study

Some formats hold their folder's path, so choose a plain one. Then move it to
`tests/files/released/<release>`, where it must never be written again.
"""

import os
import queue
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import padma_gpu as pg
from tests.collect.conftest import Client, film
from tests.support.studies import read_table, write_table
from tests.support.videos import encode, pictures_of

EARLIER = Path(__file__).resolve().parents[1] / "files/released/0.2.0"
FIRST, SECOND = "videos/synthetic-01-01.mp4", "videos/synthetic-01-02.mp4"
TRACKS = {"tracks": "out/tracks"}


def models():
    """One of each kind, with what it says of the study."""
    rows = read_table(Path("study.csv"))
    rated = [row | {"valence": 7 if row["affect"] == "happiness" else 3} for row in rows]
    kinds = {method: ("study.csv", {"method": method}) for method in ("amil", "vmil", "smil")}
    kinds["fused"] = "study.csv", {}
    kinds["rating"] = write_table(Path("scratch.csv"), rated), {"rating": "valence"}
    Path("models").mkdir()
    for name, (study, options) in kinds.items():
        (model,) = pg.fit(study, f"scratch/{name}", **options, **TRACKS).models.values()
        pg.predict(shutil.copy(model, f"models/{name}.padma"), "study.csv", "scratch", **TRACKS)
        shutil.copy("scratch/segments.csv", f"models/{name}.segments.csv")
        shutil.copy(f"scratch/{FIRST}.frames.csv", f"models/{name}.frames.csv")
        if name == "fused":
            shutil.copy(f"scratch/{FIRST}.eaf", "models/fused.eaf")
            shutil.copy("scratch/episodes.csv", "models/fused.episodes.csv")


def pooled_model():
    """Of three people, so that it adapts."""
    study = pg.make_synthetic_study("scratch/others", subjects=3, affects=2, segments=4, frames=20)
    shutil.copy(pg.fit(study, "scratch/pooled", pooled=True).models[None], "models/pooled.padma")
    pg.predict("models/pooled.padma", "study.csv", "scratch", **TRACKS)
    shutil.copy("scratch/segments.csv", "models/pooled.segments.csv")
    shutil.copy(f"scratch/{FIRST}.frames.csv", "models/pooled.frames.csv")


def units():
    Path("units").mkdir()
    for name, video in {"a": FIRST, "b": SECOND}.items():
        pg.extract(video, sift=True)[9:11].save(f"units/{name}.parquet")
    shutil.copy(EARLIER / "units/table.csv", "units")
    shutil.copy(pg.au.fit("units/table.csv", "scratch/units").model, "units")
    pg.au.predict("units", "units/b.parquet", "scratch")
    shutil.copy("scratch/b.parquet.units.csv", "units")


def call():
    """Two faces, with their tracks, both exports, and an overlay."""
    pairs = zip(pictures_of(Path(FIRST))[:8], pictures_of(Path(SECOND))[8:16], strict=True)
    Path("call").mkdir()
    video = encode(Path("call/call.mp4"), [np.hstack(pair) for pair in pairs])
    pg.extract_all(video, "call/tracks", face="all", format="csv", appearance=False)
    pg.extract_all(video, "call/openface", face="left", format="openface", appearance=False)
    pg.overlay(video, "call/seen.mp4", face="all", tracks="call/tracks", max_size=160)


def collected():
    """One answer, with a rating, to the first of two clips."""
    for n in (1, 2):
        film(Path(f"collected/clips/{n}.webm"), frames=4)
    recording = encode(Path("scratch/a.webm"), pictures_of(Path(FIRST))[:12], "libvpx", options={})
    addresses, options = queue.Queue(), {"port": 0, "rest": 0, "scale": "valence"}
    arguments = "collected/clips", "collected/study", "synthetic-01"
    with ThreadPoolExecutor() as threads:
        running = threads.submit(pg.collect_study, *arguments, ready=addresses.put, **options)
        client = Client(addresses.get(timeout=60), running, recording.read_bytes())
        client.request("POST", f"/agree?text={client.state()['consent']['digest']}")
        client.answer(more="&scale:valence=7")
        assert client.close().answered == 1


def main(folder):
    for name in ("videos", "truth"):
        shutil.copytree(EARLIER / name, folder / name)
    shutil.copy(EARLIER / "study.csv", folder)
    os.chdir(folder)
    pg.run("study.csv", "out")
    pg.describe("study.csv", "described", **TRACKS)
    for step in (models, pooled_model, units, call, collected):
        step()
    shutil.rmtree("scratch")
    Path("scratch.csv").unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
