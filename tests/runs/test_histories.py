"""Random histories of one output folder. PADMA_HISTORIES sets how many are played.

After each step, no bytes that cannot be made again are gone, and the results equal those of a clean
run on the same inputs.
"""

import hashlib
import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import padma_gpu as pg
from tests.runs.test_bulk import gone, start, wait_for
from tests.runs.test_folder import contents
from tests.support.studies import write_table

COMMANDS = ("run", "predict", "predict_video", "overlay")
CHANGES = ("edit", "delete", "move", "replace", "add", "drop", "kill")


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Small recordings that all differ, and a folder of their tracks for the clean runs."""
    folder = tmp_path_factory.mktemp("takes")
    pg.make_synthetic_study(folder, subjects=1, affects=2, segments=32, frames=8, size=(128, 96))
    pg.extract_all(folder / "videos", folder / "tracks")
    return sorted(folder.glob("videos/*.mp4")), folder / "tracks"


class Lab:
    """It works in the current folder, and knows what each path holds or held."""

    def __init__(self, rng, takes, spare):
        self.rng, self.takes, self.reference = rng, list(takes[0]), takes[1]
        self.spare, self.rows, self.held, self.names = spare, [], {}, ["ana", "bob", "cem", "dev"]
        self.precious = set()
        """Bytes that must stay somewhere in the output folder."""
        self.pictured = {}
        """The overlay of each take."""
        self.add()
        self.add()

    def film(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.held[path] = self.takes.pop()
        shutil.copy(self.held[path], path)

    def present(self):
        return [row for row in self.rows if Path(row["path"]).exists()]

    def losing(self, path):
        """All that was made from this recording alone can no longer be made again."""
        take = self.held[path]
        digest = hashlib.sha256(take.read_bytes()).hexdigest()
        for track in Path("out/tracks").glob("[!.]*/**/*.parquet"):
            if pg.Track.load(track).metadata["source"]["sha256"] == digest:
                self.precious |= {p.read_bytes() for p in track.parent.glob(f"{track.stem}.*")}
        if self.pictured.get(take) in contents("out").values():
            self.precious.add(self.pictured[take])

    def add(self):
        if self.names and len(self.takes) >= 4:
            subject = self.names.pop(0)
            for n in range(4):
                self.film(path := f"videos/{subject}/{len(self.takes) // 16}-{n}.mp4")
                self.rows.append({"path": path, "subject": subject, "affect": "ab"[n % 2]})

    def drop(self):
        if len(subjects := sorted({row["subject"] for row in self.rows})) > 1:
            leaving = self.rng.choice(subjects)
            self.rows = [row for row in self.rows if row["subject"] != leaving]

    def edit(self):
        outputs = [
            p for p in sorted(Path("out").rglob("*")) if p.suffix in (".csv", ".eaf", ".html")
        ]
        if outputs:
            path = self.rng.choice(outputs)
            old = path.read_bytes()
            path.write_bytes(new := old + b"checked %d\n" % self.rng.getrandbits(60))
            self.precious = self.precious - {old} | {new}

    def delete(self):
        if self.present():
            path = self.rng.choice(self.present())["path"]
            self.run()  # as the manual says, only once it has its track
            self.losing(path)
            Path(path).unlink()

    def move(self):
        if self.present():
            row = self.rng.choice(self.present())
            target = f"moved{self.rng.getrandbits(20)}/{Path(row['path']).name}"
            Path(target).parent.mkdir()
            self.held[target] = self.held[row["path"]]
            Path(row["path"]).rename(target)
            row["path"] = target

    def replace(self):
        if self.takes:
            self.losing(path := self.rng.choice(self.rows)["path"])
            self.film(path)

    def kill(self):
        process = start("run", write_table(Path("study.csv"), self.rows), "-o", "out")

        def writing():
            with suppress(OSError):
                return any(Path("out").glob("**/.record/scratch/*")) or process.poll() is not None

        wait_for(writing)
        workers = process.children(recursive=True) if process.poll() is None else []
        with suppress(Exception):
            process.kill()
        process.communicate()
        wait_for(lambda: all(map(gone, workers)))

    def clean_study(self):
        """The same rows, on tracks that no history has touched."""
        paths = [self.reference / f"{self.held[row['path']].name}.parquet" for row in self.rows]
        shutil.rmtree(self.spare, ignore_errors=True)
        return pd.DataFrame(self.rows).assign(path=paths)

    def run(self):
        assert not pg.run(write_table(Path("study.csv"), self.rows), "out").errors
        pg.run(self.clean_study(), self.spare)
        self.same("segments.csv", "metrics.csv", "moments.csv")
        ours, clean = (contents(folder) for folder in ("out", self.spare))
        models = [name for name in ours | clean if name.endswith(".padma") and "/" not in name]
        assert all(ours.get(name) == clean.get(name) for name in models), models
        assert not list(Path("out").glob("**/.record/scratch/*"))

    def predict(self):
        self.run()
        assert not pg.predict("out", "study.csv", "out").errors
        pg.predict("out", self.clean_study(), self.spare)
        self.same("segments.csv", "episodes.csv")

    def predict_video(self):
        if self.present() and (models := sorted(Path("out").glob("*.padma"))):
            path = self.rng.choice(self.present())["path"]
            pg.predict(models[0], path, "out")
            pg.predict(models[0], self.held[path], self.spare, tracks=self.reference)
            frames = Path("out", f"{Path(path).name}.frames.csv").read_bytes()
            assert frames == (self.spare / f"{self.held[path].name}.frames.csv").read_bytes()

    def overlay(self):
        if self.present():
            path = self.rng.choice(self.present())["path"]
            (video,) = pg.overlay(path, "out", workers=1).written
            (clean,) = pg.overlay(
                self.held[path], self.spare, tracks=self.reference, workers=1
            ).written
            self.pictured[self.held[path]] = video.read_bytes()
            assert video.read_bytes() == clean.read_bytes()

    def same(self, *names):
        for name in names:
            ours, clean = (pd.read_csv(Path(folder, name)) for folder in ("out", self.spare))
            ours, clean = (table.drop(columns="path", errors="ignore") for table in (ours, clean))
            pd.testing.assert_frame_equal(ours, clean)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PADMA_HISTORIES", "2"))))
def test_nothing_is_lost_and_results_equal_a_clean_runs(takes, seed, tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    rng = random.Random(seed)
    lab = Lab(rng, takes, tmp_path / "clean")
    steps = [*COMMANDS, *CHANGES, *rng.choices([*COMMANDS, *CHANGES[:-1]], k=7)]
    rng.shuffle(steps)
    for n, step in enumerate(["run", *steps, "predict"]):
        getattr(lab, step)()
        assert lab.precious <= set(contents("out").values()), steps[:n]
        assert all(
            Path(r["path"]).read_bytes() == lab.held[r["path"]].read_bytes() for r in lab.present()
        )
