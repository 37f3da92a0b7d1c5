"""The GPU's engine. Without a GPU, the CPU stands in as the owner's device."""

import gc
import shutil
import socket
import threading
from collections import Counter, defaultdict, deque
from contextlib import closing
from functools import cache

import numpy as np
import psutil
import pytest
import torch

import padma_gpu as pg
from padma_gpu.compute import kernels
from padma_gpu.errors import SetupError
from padma_gpu.extraction import extractor, jobs
from padma_gpu.extraction.workers import supervisor
from padma_gpu.face.gpu import engine, guests, lanes, owner, rounds, textures
from padma_gpu.face.gpu.engine import GpuEngine
from padma_gpu.face.gpu.messages import CUT, LONGEST, SLOT
from padma_gpu.face.regions import Face, Region
from padma_gpu.face.requests import Request
from padma_gpu.features.measures import EXPRESSIONS, MEASURE_NAMES
from padma_gpu.video.frames import Recording
from padma_gpu.video.pyav import PyAVRecording
from tests.runs.test_bulk import FAULTY, wait_for
from tests.support.gpus import gpu_engine, pretend_gpus
from tests.support.videos import encode, error, scene


@pytest.fixture(autouse=True)
def several_lanes(monkeypatch):
    """On one thread, since torch's own would spin beside the decoders."""
    real, threads = owner.lanes_for, torch.get_num_threads()
    few = {"near": 2, "far": 1, "mesh": 2}
    monkeypatch.setattr(owner, "lanes_for", lambda d, n: real(d, n) if d.type == "cuda" else few)
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def away(pictures, tmp_path_factory):
    """The face is gone from frame 37 to 49."""
    frames = [scene((320, 240)) if 37 <= n < 50 else pictures[n % 40] for n in range(70)]
    return encode(tmp_path_factory.mktemp("away") / "a.mp4", frames)


@pytest.fixture
def usual(away):
    return _extracted_once(away)


@cache
def _extracted_once(path):
    return extract(path)


def extract(path, device="cpu", **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extractor, "open_engine", lambda *_: gpu_engine(device))
        return pg.extract(path, device="cpu", **options)


def looks_taken(monkeypatch):
    """Counts the journeys to each network, by their number of frames."""
    add, looks = lanes.Lanes.add, Counter()

    def counting(self, order):
        looks[order.task.network, len(order.task.planes)] += 1
        add(self, order)

    monkeypatch.setattr(lanes.Lanes, "add", counting)
    return looks


def test_it_agrees_with_the_cpus_engine(away, kernel_device):
    got, expected = extract(away, kernel_device), pg.extract(away, device="cpu")
    assert got.found.tolist() == expected.found.tolist() == [not 37 <= n < 50 for n in range(70)]
    assert np.nanmean(error(got.landmarks, expected.landmarks)) < 0.001
    assert np.abs(got.appearance.astype(int) - expected.appearance).mean() < 0.5
    for name in MEASURE_NAMES:
        tolerance = 0.02 if name in EXPRESSIONS else 0.5  # a GPU's trunk is in half precision
        np.testing.assert_allclose(got[name], expected[name], atol=tolerance, err_msg=name)


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_stretch_is_one_journey_and_a_wrong_forecast_changes_nothing(
    pictures, tmp_path, where, monkeypatch
):
    path, looks = encode(tmp_path / "a.mp4", pictures[:12]), looks_taken(monkeypatch)
    foreseen = extract(path, where)
    assert looks["mesh", 12] and not looks["mesh", 11]
    onward = lanes.onward_matrices
    monkeypatch.setattr(lanes, "onward_matrices", lambda *given: onward(*given) + 0.01)
    misled = extract(path, where)
    assert looks["mesh", 10] and misled.to_pandas().equals(foreseen.to_pandas())


def test_the_device_looks_at_each_frame_little_more_than_once(pictures, tmp_path, monkeypatch):
    path, looks = encode(tmp_path / "a.mp4", pictures[:16] * 6), looks_taken(monkeypatch)
    extract(path)
    assert looks["mesh", 33] == 2
    assert sum(count * frames for (_, frames), count in looks.items()) < 1.4 * 96


def test_the_devices_next_crop_is_the_rules(device):
    rows = np.random.default_rng(0).normal(0, 300, (2000, 220)).astype(np.float32)
    expected = np.float32([Face.from_row(row).region.matrix(192) for row in rows])
    got = lanes.onward_matrices(torch.tensor(rows, device=device), 192).cpu().numpy()
    assert (got == expected).all(1).mean() > 0.999


@pytest.mark.parametrize("name", ["near", "far", "mesh"])
def test_a_launch_never_waits_for_the_host_and_its_answers_fit_a_slot(name, monkeypatch):
    """On the meta device, reading a value or mixing in the host's tensors is an error."""
    launched = []
    monkeypatch.setattr(kernels, "uses_kernels", lambda tensor: True)
    monkeypatch.setattr(kernels, "_start", lambda kernel, *_: launched.append(kernel))
    station = lanes.Lanes(name, torch.device("meta"), 256)
    station._step()
    width = CUT + sum(np.prod(shape) for shape in station.shapes)
    assert launched == ["crop.crop"] and 4 * width * LONGEST[name] <= SLOT


def test_frames_larger_than_the_tray_and_upside_down_arrive_whole(pictures, monkeypatch):
    def look():
        return (yield Request("mesh", 0, Region(160, 120, 200)))

    def answer(frame):
        script = look()
        return own.submit(own.stage([frame]), script, next(script)).result().landmarks

    frame = Recording("a").rgb_frame(0, pictures[0])
    flipped = Recording("a").rgb_frame(0, pictures[0][::-1])
    planes = np.reshape(flipped.planes, (3, 4)).copy()
    planes[:, 0] += planes[:, 1] * (planes[:, 3] - 1)
    planes[:, 1] *= -1
    with closing(gpu_engine("cpu")) as own:
        expected = answer(frame)
        monkeypatch.setattr(engine, "TRAY", 10_007)
        got = answer(flipped._replace(planes=tuple(planes.ravel().tolist())))
    np.testing.assert_array_equal(got, expected)


def test_the_host_relies_on_nothing_that_it_has_not_waited_for(away, usual, monkeypatch):
    """A GPU works later than it is told to. Here a thread's work is put off until it waits."""
    streams = defaultdict(deque)

    def later(work):
        return lambda *given: streams[threading.get_ident()].append(lambda: work(*given))

    def mark(device):
        stream, passed = streams[threading.get_ident()], []
        stream.append(lambda: passed.append(True))

        def wait():
            while not passed:
                stream.popleft()()

        return wait

    send = later(lanes.send_later)
    monkeypatch.setattr(lanes, "send_later", lambda array, target: send(array.copy(), target))
    monkeypatch.setattr(lanes, "replayable", lambda work, device: later(work))
    for module in (lanes, textures, guests):
        monkeypatch.setattr(module, "copy_later", later(module.copy_later))
    for module in (rounds, guests):
        monkeypatch.setattr(module, "mark", mark)
    track = extract(away)
    assert track.to_pandas().equals(usual.to_pandas())
    np.testing.assert_array_equal(track.appearance, usual.appearance)


def test_with_room_for_one_stretch_the_track_is_the_same(away, usual, monkeypatch):
    monkeypatch.setattr(owner, "_CPU_FRAME_BYTES", 1)
    monkeypatch.setattr(engine, "_PATIENCE", 5)
    gc.disable()  # frames must be let go at once
    try:
        assert extract(away).to_pandas().equals(usual.to_pandas())
    finally:
        gc.enable()


def test_a_decoder_that_dies_gives_its_memory_to_the_others(clip, monkeypatch):
    monkeypatch.setattr(owner, "_CPU_FRAME_BYTES", 1)
    monkeypatch.setattr(engine, "_PATIENCE", 0.05)
    frames = [next(PyAVRecording(clip).frames())]
    socket.setdefaulttimeout(0.5)  # as a user's program may have done
    try:
        own = owner.Owner("cpu", "mesh", 2)
        first, second = GpuEngine(own.connect()), GpuEngine(own.connect())
    finally:
        socket.setdefaulttimeout(None)
    held = first.stage(frames)
    with pytest.raises(MemoryError, match="do not fit on the GPU"):
        second.stage(frames)
    first.close()
    wait_for(lambda: not own._frames._held)
    assert second.stage(frames)[0].time == held[0].time
    second.close()
    own.close()


@pytest.mark.parametrize("broken", ["_outputs", "launch"])
def test_a_failing_device_is_an_error_and_not_a_missing_face(clip, broken, monkeypatch):
    def fail(*_):
        raise RuntimeError("device lost")

    monkeypatch.setattr(lanes.Lanes, broken, fail)
    with pytest.raises(SetupError, match="device lost"):
        extract(clip)


def test_decoders_share_the_cards_without_torch_and_a_crash_costs_one_file(
    pictures, tmp_path, monkeypatch
):
    owned = pretend_gpus(monkeypatch, 2)
    monkeypatch.setattr(jobs, "_PROCESS_BYTES", 1)
    no_torch = "import sys; sys.modules['torch'] = None\n"
    faulty = FAULTY.replace("n == 40", "n == 33")
    monkeypatch.setattr(supervisor, "_START", no_torch + faulty + supervisor._START)
    first = encode(tmp_path / "a.mp4", pictures[:35])
    paths = [first, *(shutil.copy(first, tmp_path / f"{name}.mp4") for name in ("crash", "b"))]
    result = pg.extract_all(paths, tmp_path / "out", workers=3)
    assert result.inputs.status.tolist() == ["ok", "failed", "ok"] and "crashed" in result.errors[0]
    assert owned == ["cuda:0", "cuda:1"]
    alone = extract(first).to_pandas()
    assert all(pg.Track.load(result.inputs.track[n]).to_pandas().equals(alone) for n in (0, 2))


@pytest.mark.parametrize("ending", [KeyboardInterrupt, SetupError])
def test_a_run_that_is_cut_short_leaves_nothing_behind(clip, tmp_path, monkeypatch, ending):
    def launch(self):
        launched.append(True)
        if ending is SetupError:
            raise RuntimeError("device lost")
        return real(self)

    def progress(*_):
        if launched and ending is KeyboardInterrupt:
            raise KeyboardInterrupt

    pretend_gpus(monkeypatch)
    real, launched, before = lanes.Lanes.launch, [], set(threading.enumerate())
    children = set(psutil.Process().children())
    monkeypatch.setattr(lanes.Lanes, "launch", launch)
    with pytest.raises(ending, match="device lost" if ending is SetupError else None):
        pg.extract_all(clip, tmp_path, progress=progress)
    assert set(threading.enumerate()) <= before
    assert set(psutil.Process().children()) <= children
    assert not list(tmp_path.glob("*.parquet")) + list(tmp_path.glob(".record/scratch/*"))
