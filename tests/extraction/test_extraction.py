import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.compute.devices import Machine
from padma_gpu.extraction import jobs
from padma_gpu.files.sources import Source, distinct
from tests.support.studies import read_table
from tests.support.videos import encode


def place(source, *targets):
    for target in targets:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.parquet"))


def test_bad_inputs_cost_no_other(tmp_path, clip, pictures, padma):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 999)
    encode(tmp_path / "wall.mp4", [pictures[0] * 0] * 5)
    bad = [tmp_path / f"{name}.mp4" for name in ("missing", "empty", "junk", "wall")]
    output = padma("extract", *bad, clip, "-o", tmp_path / "out", status=1)
    for said in (
        "missing.mp4: no such",
        "empty.mp4: the file is empty",
        "junk.mp4: not a",
        "wall.mp4: no face",
    ):
        assert said in output
    rows = read_table(tmp_path / "out/inputs.csv")
    assert [row["status"] for row in rows] == ["failed"] * 3 + ["no face", "ok"]
    assert [row["frames"] for row in rows] == ["", "", "", "5", "72"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        ".record",
        "inputs.csv",
        f"{clip.name}.appearance.safetensors",
        f"{clip.name}.parquet",
        "wall.mp4.appearance.safetensors",
        "wall.mp4.parquet",
    ]
    assert padma("extract", bad[0], "-o", tmp_path / "out", status=2).count("no such file") == 1


def test_folders_keep_their_paths_and_namesakes_are_told_apart(tmp_path, clip):
    paths = [tmp_path / name for name in ("in/x/é 李.mp4", "in/y/é 李.mp4", "a/v.mp4", "b/v.mp4")]
    place(clip, *paths)
    pg.extract_all([tmp_path / "in", *paths[2:], paths[2]], tmp_path / "out")
    assert names(tmp_path / "out") == [
        f"{n}.mp4.parquet" for n in ("a/v", "b/v", "x/é 李", "y/é 李")
    ]
    cased = distinct(Source(Path("/d", name), PurePosixPath(name)) for name in ("a.mp4", "A.mp4"))
    assert len({str(source.name).casefold() for source in cased}) == 2


def test_tracks_are_reused_until_the_video_or_a_setting_changes(tmp_path, clip, pictures):
    place(clip, video := tmp_path / "a/v.mp4")

    def reused(path=video, **options):
        return pg.extract_all(path, tmp_path / "out", **options).inputs.reused[0]

    assert [reused(), reused(workers=1)] == [False, True]
    place(video, tmp_path / "moved/v.mp4")
    assert reused(tmp_path / "moved/v.mp4")
    encode(video, pictures[:5])
    assert [reused(), reused(), reused(face="left")] == [False, True, False]
    (tmp_path / "out/v.mp4.parquet").write_bytes(b"damaged")
    assert not reused()
    assert not reused(tmp_path / "moved/v.mp4")  # another recording now: it must not take the name
    assert len(pg.Track.load(tmp_path / "out/v.mp4.parquet")) == 5
    assert len(list(tmp_path.glob("out/*.parquet"))) == 3


def test_processes_and_row_groups_change_nothing(tmp_path, synthetic, monkeypatch):
    videos = sorted(synthetic.parent.glob("videos/*"))[:4]
    monkeypatch.setattr(jobs, "_PROCESS_BYTES", 1)
    monkeypatch.setattr(jobs, "_THREADS", 1)
    seen = []
    pg.extract_all(videos, tmp_path, workers=2, progress=lambda *state: seen.append(state))
    assert seen[-1] == ("Extracting", 1, 4 * 72)
    monkeypatch.setattr("padma_gpu.extraction.video._ROW_GROUP", 1)
    for video in videos:
        apart, here = (
            pg.Track.load(tmp_path / f"{video.name}.parquet"),
            pg.extract(video, workers=1),
        )
        assert apart.to_pandas().equals(here.to_pandas())


def test_every_gpu_gets_work_and_a_long_video_gets_the_cores():
    shares = [a.machine for a in jobs.allot([50 << 20] * 40, Machine("cuda:0", 16, 2), "mesh")]
    assert [share.device for share in shares] == (["cuda:0", "cuda:1"] * 8)[:15]
    (share, *_) = jobs.allot([1 << 20] * 400, Machine("cuda:0", 16, 1), "mesh")
    assert (share.room(1 << 20), share.room(1 << 30)) == (10, 2)
    assert jobs.allot([9000 << 20, 9, 9], Machine(cores=16), "mesh")[0].machine.cores >= 15
    assert sum(a.machine.cores for a in jobs.allot([1 << 20] * 99, Machine(cores=10), "mesh")) == 10


def test_many_recordings_get_a_process_for_each_core_and_few_share_theirs():
    def cores(sizes):
        return [share.machine.cores for share in jobs.allot(sizes, Machine(cores=8), "mesh")]

    assert cores([4 << 20] * 100) == [1] * 8
    assert cores([40 << 20] * 10) == [4, 4]
    assert cores([1000] * 100) == [8]


def test_an_interrupted_run_leaves_no_part_of_a_track(tmp_path, synthetic):
    def interrupt(stage, share, frames):
        if frames:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pg.extract_all(synthetic, tmp_path, progress=interrupt)
    files = list(tmp_path.glob("[!.]*/*"))
    assert not list(tmp_path.glob(".record/scratch/*"))
    tracks = [pg.Track.load(path) for path in files if path.suffix != ".safetensors"]
    assert len(tracks) < 12 and all(len(track.appearance) == 72 for track in tracks)


def test_the_cpu_path_imports_neither_torch_nor_pandas(tmp_path, clip, plain):
    script = "import sys, padma_gpu as pg; "
    script += "pg.extract(sys.argv[1], device='cpu').save(sys.argv[2] + '/a.parquet'); "
    script += "print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, clip, tmp_path], text=True
    ).split()
    assert "numba" in loaded and not {"torch", "pandas", "sklearn"} & set(loaded)
    np.testing.assert_array_equal(
        pg.Track.load(next(tmp_path.glob("*.parquet"))).pose[:40], plain.pose
    )


@pytest.mark.gpu
def test_a_study_on_the_gpu_equals_the_cpus(tmp_path, synthetic, monkeypatch):
    monkeypatch.setattr(jobs, "_PROCESS_BYTES", 1)
    gpu, cpu = (pg.run(synthetic, tmp_path / where, device=where) for where in ("cuda", "cpu"))
    assert not gpu.errors and gpu.metrics["accuracy"] >= cpu.metrics["accuracy"] - 0.1
    for a, b in zip(gpu.inputs.track, cpu.inputs.track, strict=True):
        apart = pg.Track.load(a).landmarks - (exact := pg.Track.load(b).landmarks)
        span = np.linalg.norm(exact[:, 36] - exact[:, 45], axis=1).mean()
        assert (
            pg.Track.load(a).metadata["device"] == "cuda"
            and np.linalg.norm(apart, axis=2).mean() < 0.001 * span
        )
