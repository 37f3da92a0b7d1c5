"""One recording, split between a leader and helpers, gives what one reading of it gives."""

import zlib
from contextlib import closing
from ctypes import string_at
from pathlib import PurePosixPath

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.compute.devices import Machine
from padma_gpu.extraction import jobs, teams
from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.splitting import leader, member
from padma_gpu.extraction.splitting.parts import Split
from padma_gpu.extraction.workers import supervisor
from padma_gpu.files.sources import Source
from padma_gpu.files.track import Track
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.video.pyav import PyAVRecording
from padma_gpu.video.ranges import IrregularError, RangeRecording, index_of
from tests.support.videos import encode, pictures_of, resized, scene

KEYS = {"crf": "20", "preset": "veryfast", "g": "40", "sc_threshold": "0", "threads": "1"}
SHORT = "from padma_gpu.extraction.splitting import member; member._LONGEST = 64\n"


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(member, "_LONGEST", 64)


@pytest.fixture(scope="module")
def moving(clip):
    once = pictures_of(clip)
    return ((once + once[::-1]) * 3)[:300]


@pytest.fixture(scope="module")
def alone(moving, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("alone") / "a.mp4", moving, options=KEYS)


@pytest.fixture(scope="module")
def company(moving, tmp_path_factory):
    """The subject is away from frame 150 to 199, and a larger face is there from 110 on."""
    heads = [picture[20:220, 70:250] for picture in moving]
    frames = [
        scene(
            (520, 240),
            *[(resized(head, 144, 160), 20, 40)] * (not 150 <= n < 200),
            *[(head[:, ::-1], 300, 20)] * (n >= 110),
        )
        for n, head in enumerate(heads)
    ]
    return encode(tmp_path_factory.mktemp("company") / "a.mp4", frames, options=KEYS)


def seen(recording):
    def luma(address, pitch, width, height):
        rows = np.frombuffer(string_at(address, pitch * height), "u1").reshape(height, pitch)
        return zlib.crc32(rows[:, :width].copy())

    return [(f.time, luma(*f.planes[:4]), f.layout.tolist()) for f in recording.frames()]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("turned.mp4", {"options": KEYS, "rotation": 90}),
        ("open-gop.mov", {"options": KEYS | {"x264-params": "open-gop=1"}}),
        ("uneven.mkv", {"options": KEYS, "times": 2 + np.arange(100) ** 1.2 / 50}),
        ("vp8.webm", {"codec": "libvpx", "options": {"g": "40", "deadline": "realtime"}}),
    ],
)
def test_a_range_has_the_frames_of_the_whole(moving, tmp_path, name, settings):
    path = encode(tmp_path / name, [each[::2, ::2] for each in moving[:100]], **settings)
    whole, index = seen(PyAVRecording(path)), index_of(path, lambda frames: None)
    assert len(index.stamps) == 100 and len(index.keys) >= 3
    for first, stop, threads in ((0, 33, 1), (1, 9, 1), (39, 45, 1), (40, 81, 3), (85, 100, 3)):
        assert seen(RangeRecording(path, threads, index, first, stop)) == whole[first:stop]


def test_a_container_that_cannot_be_trusted_to_seek_is_not_indexed(moving, tmp_path):
    with pytest.raises(IrregularError):
        index_of(encode(tmp_path / "a.mp4", moving[:5], container="mpegts"), lambda frames: None)


def split_track(path, folder, monkeypatch, face="largest", helped=True):
    """The track, and how many stretches the leader took over from its helper."""
    source, options = Source(path, PurePosixPath(path.name), face), Extraction()
    split, taken, take_over = Split(folder, 3), [], leader.Leader._take_over
    monkeypatch.setattr(leader.Leader, "_take_over", lambda *a: taken.append(1) or take_over(*a))
    with closing(Extractor(options, jobs.Allotment(Machine(cores=2)))) as extractor:
        if helped:
            extractor.assist(source, split, Watch())
        tracks = extractor.tracks(Fingerprint(source), [source], options, Watch(), None, split)
        choice, blocks = next(tracks)
        return Track.join(list(blocks), choice.metadata), len(taken)


def assert_same(track, expected):
    assert track.to_pandas().equals(expected.to_pandas())
    np.testing.assert_array_equal(track.appearance, expected.appearance)
    keys = {*expected.metadata} - {"described", "flaws"}  # which saving adds or changes
    assert [key for key in keys if track.metadata[key] != expected.metadata[key]] == []


def test_all_of_a_helpers_work_on_one_person_is_taken_over(alone, tmp_path, monkeypatch):
    track, taken = split_track(alone, tmp_path, monkeypatch)
    assert_same(track, pg.extract(alone, device="cpu"))
    assert taken == 7  # all but the leader's own first three


@pytest.mark.parametrize("face", ["largest", "right", "2"])
def test_wrong_guesses_at_the_subject_change_nothing(company, tmp_path, monkeypatch, face):
    track, taken = split_track(company, tmp_path, monkeypatch, face)
    assert_same(track, pg.extract(company, device="cpu", face=face))
    assert 0 < taken < 7 if face == "largest" else taken


def test_a_damaged_recording_is_read_from_its_start(alone, tmp_path, monkeypatch):
    data = bytearray(alone.read_bytes())
    data[len(data) * 2 // 3 : len(data) * 2 // 3 + 3000] = bytes(3000)
    (damaged := tmp_path / "damaged.mp4").write_bytes(data)
    track, _ = split_track(damaged, tmp_path, monkeypatch, helped=False)
    expected = pg.extract(damaged, device="cpu", workers=2)
    assert len(track) == len(expected) and track.metadata["partial"] == expected.metadata["partial"]
    assert track.metadata["partial"] and (tmp_path / "ended").exists()


def test_only_what_would_keep_the_others_waiting_gets_helpers(tmp_path):
    def helpers(*megabytes, machine=Machine("cuda:0", 16, 1)):  # noqa: B008
        planned = []
        for n, size in enumerate(megabytes):
            (path := tmp_path / f"{n}.mp4").write_bytes(b"-")
            fingerprint = Fingerprint(Source(path, PurePosixPath(path.name)))
            fingerprint.size = size << 20
            planned.append(jobs.Job(n, fingerprint, tmp_path, ()))
        with OutputFolder(tmp_path / "out", print) as folder:
            planned = teams.with_helpers(planned, Extraction(), machine, folder)
        return [job.fingerprint.source.path.stem for job in planned[len(megabytes) :]]

    assert helpers(900, 5, 5) == ["0"] * 29 and helpers(900, 800)[:4] == ["0", "1", "0", "1"]
    assert not helpers(*[50] * 40) and not helpers(3)


@pytest.mark.parametrize("crashing", [False, True])
def test_processes_share_a_recording_and_a_helpers_crash_costs_nothing(
    alone, tmp_path, monkeypatch, crashing
):
    spy = f"""
import os, time
from padma_gpu.extraction.splitting import parts
put, collect = parts.Split.put, parts.Split.collect
def spying(self, name, value):
    if name != "index":
        open({str(tmp_path / "helped")!r}, "w").close()
        if {crashing}:
            os._exit(1)
    put(self, name, value)
def patient(self, part):
    while not os.path.exists({str(tmp_path / "helped")!r}):
        time.sleep(0.01)
    return collect(self, part)
parts.Split.put, parts.Split.collect = spying, patient
"""
    monkeypatch.setattr(supervisor, "_START", SHORT + spy + supervisor._START)
    monkeypatch.setattr(teams, "_HELPER_BYTES", 1)
    monkeypatch.setattr(jobs, "_PROCESS_BYTES", 1)
    monkeypatch.setattr(jobs, "_THREADS", 1)
    states = []
    result = pg.extract_all(
        alone, tmp_path / "out", device="cpu", workers=2, progress=lambda *s: states.append(s)
    )
    assert not result.errors and (tmp_path / "helped").exists()
    assert_same(pg.Track.load(result.inputs.track[0]), pg.extract(alone, device="cpu"))
    assert max(frames for _, _, frames in states) == 300
    assert not list(tmp_path.glob("out/.record/scratch/*"))


@pytest.mark.gpu
def test_split_between_a_gpus_decoders_the_track_is_the_same(company, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "_START", SHORT + supervisor._START)
    monkeypatch.setattr(teams, "_HELPER_BYTES", 1)
    monkeypatch.setattr(jobs, "_PROCESS_BYTES", 1)
    result = pg.extract_all(company, tmp_path, device="cuda", workers=4)
    assert_same(pg.Track.load(result.inputs.track[0]), pg.extract(company, device="cuda"))
