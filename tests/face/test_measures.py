"""Expression strengths and gaze: their properties, and how they agree with other tools."""

import runpy
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import padma_gpu as pg
from padma_gpu.demo import puppet
from padma_gpu.face import tracking
from padma_gpu.face.details import Details
from padma_gpu.face.readout import WEIGHTS, Inputs, load_readout
from padma_gpu.features.measures import EXPRESSIONS, MEASURE_NAMES, SHUT
from padma_gpu.files.track import BYTES_PER_FRAME
from tests.conftest import ROOT
from tests.face.test_mediapipe import PEER
from tests.support.videos import pictures_of, resized

TARGETS = runpy.run_path(str(ROOT / "bench/readout/targets.py"))
correlation = TARGETS["correlation"]
needs_peer = pytest.mark.skipif(not PEER.exists(), reason="needs MediaPipe: make peer")


def with_details(video):
    """A video's track, and the details of the frames that have a face."""
    rows, measures_of = [], tracking.measures_of

    def noting(faces):
        rows.extend(face.details for face in faces if face)
        return measures_of(faces)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracking, "measures_of", noting)
        track = pg.extract(video, device="cpu", appearance=False)
    return track, Details.from_rows(np.array(rows))


def peer(folder, task, *paths):
    command = [PEER, ROOT / "bench/peer_landmarker.py", folder, task, *paths]
    subprocess.run(command, check=True, capture_output=True)
    found = [np.load(folder / f"{n}.npz") for n in range(len(paths))]
    return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


@pytest.fixture
def photograph(tmp_path):
    """Gives the measures of one picture."""

    def measures(picture):
        Image.fromarray(picture).save(path := tmp_path / "a.png", compress_level=0)
        track = pg.extract(path, device="cpu", appearance=False)
        return {name: float(values[0]) for name, values in track.measures.items()}

    return measures


@pytest.fixture(scope="module")
def details(clip):
    return with_details(clip)[1]


def posed(actions):
    """The synthetic face, with each action at its strength."""
    luma = puppet.Puppet(actions, (512, 400)).poses({})[0, 0]
    return luma.byte().numpy()


def test_a_track_has_every_measure_and_stays_small(plain, tmp_path):
    assert tuple(plain.measures) == MEASURE_NAMES
    assert all(values.dtype == np.float32 for values in plain.measures.values())
    pg.Track.join([plain] * 100, {}).save(path := tmp_path / "a.parquet")
    assert path.stat().st_size / 4000 == pytest.approx(BYTES_PER_FRAME, rel=0.02)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) / 4000 < 3500
    assert WEIGHTS.stat().st_size < 500_000


def test_the_read_out_computes_what_torch_would_and_each_face_alone(details):
    readout, inputs = load_readout(), Inputs.of(details)
    values = torch.tensor(inputs.rows() - readout.centre).double()
    for n, (matrix, bias) in enumerate(readout.layers):
        values = values @ torch.tensor(matrix).double() + torch.tensor(bias)
        if 0 < n < len(readout.layers) - 1:
            values = torch.nn.functional.silu(values)
    together = readout(inputs)
    np.testing.assert_allclose([together[n] for n in readout.names], values.sigmoid().T, atol=1e-5)
    alone = readout(Inputs(*(part[7:8] for part in inputs)))
    assert all(alone[name][0] == together[name][7] for name in EXPRESSIONS)


def test_strengths_ignore_the_shapes_size_place_and_roll(details):
    turn = 1.7 * np.float32([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    moved = details._replace(
        vertices=details.vertices @ turn + 30, irises=details.irises @ turn[:2, :2] + 30
    )
    before, after = (load_readout()(Inputs.of(each)) for each in (details, moved))
    assert all(np.abs(before[name] - after[name]).max() < 1e-3 for name in EXPRESSIONS)


def test_strengths_stay_from_0_to_1_whatever_the_mesh_says(details):
    random = np.random.default_rng(0)
    wild = Details(*(np.float32(part + random.normal(0, 50, part.shape)) for part in details))
    strengths = np.array(list(load_readout()(Inputs.of(wild)).values()))
    assert strengths.min() >= 0 and strengths.max() <= 1


@pytest.mark.parametrize(
    ("action", "measure"),
    [
        ("smile", "smile"),
        ("raise inner brows", "brow_raise"),
        ("raise brows", "outer_brow_raise"),
        ("drop jaw", "jaw_open"),
        ("pucker", "pucker"),
    ],
)
def test_a_synthetic_action_raises_its_measure(photograph, action, measure):
    rest, half, full = (photograph(posed({action: share}))[measure] for share in (0, 0.6, 1.2))
    assert rest < half < full and full > rest + 0.1


@pytest.mark.parametrize(
    ("action", "measure"), [("smile", "smile"), ("raise brows", "outer_brow_raise")]
)
def test_sides_are_the_persons_own(photograph, monkeypatch, action, measure):
    """The person's right is on the picture's left."""
    lead = []
    for patch in sorted(puppet.ACTIONS[action]):
        monkeypatch.setitem(puppet.ACTIONS, "one side", [patch])
        found = photograph(posed({"one side": 1.2}))
        lead.append(found[f"{measure}_right"] - found[f"{measure}_left"])
    assert lead[0] > lead[1] + 0.03


def test_a_mirror_swaps_sides_and_size_changes_little(photograph):
    picture = posed({"smile": 1, "raise brows": 0.5})
    usual, mirrored = photograph(picture), photograph(picture[:, ::-1].copy())
    larger = photograph(resized(picture, 1024, 800))
    for name in MEASURE_NAMES:
        stem, _, side = name.rpartition("_")
        other = {"left": f"{stem}_right", "right": f"{stem}_left"}.get(side, name)
        sign, tolerance = -1 if name == "gaze_yaw" else 1, 0.15 if name in EXPRESSIONS else 5
        assert sign * mirrored[other] == pytest.approx(usual[name], abs=tolerance), name
        assert larger[name] == pytest.approx(usual[name], abs=tolerance), name


@pytest.fixture(scope="module")
def blinking(data):
    """A clip of someone who looks ahead and blinks once: its path, track and details."""
    path = data / "peer-outputs/openface-714.mp4"
    return path, *with_details(path)


def test_a_wink_is_on_the_persons_own_side(blinking, photograph):
    path, track, _ = blinking
    pictures, middle = pictures_of(path), round(track["x_27"][0])
    shut, looking = pictures[track["eye_closure"].argmax()], pictures[10]
    right = photograph(np.hstack([shut[:, :middle], looking[:, middle:]]))
    left = photograph(np.hstack([looking[:, :middle], shut[:, middle:]]))
    assert right["eye_closure_right"] > right["eye_closure_left"] + 0.1
    assert left["eye_closure_left"] > left["eye_closure_right"] + 0.1


def test_a_blink_is_openfaces_and_hides_the_gaze(blinking):
    path, track, _ = blinking
    theirs = pd.read_csv(path.with_suffix(".csv"), skipinitialspace=True)
    assert correlation(track["eye_closure"], theirs["AU45_r"].to_numpy()) > 0.9
    shut = track["eye_closure"] > SHUT
    assert shut.any() and (np.isnan(track["gaze_yaw"]) == shut).all()


def test_people_who_look_into_the_camera_read_near_zero(data):
    tracks = [
        pg.extract(path, appearance=False) for path in sorted(data.glob("portraits/*/*"))[::8]
    ]
    whole = pg.Track.join(tracks, {})
    assert np.abs(whole["gaze_yaw"]).mean() < 2.5 and np.abs(whole["gaze_pitch"]).mean() < 5


@needs_peer
def test_irises_are_mediapipes(blinking, tmp_path):
    path, track, details = blinking
    apart = np.linalg.norm(
        details.irises_in_picture() - peer(tmp_path, "irises", path)["irises"], axis=3
    )
    assert apart.mean() < 0.004 * (track["x_45"] - track["x_36"]).mean()


@needs_peer
def test_strengths_and_gaze_are_the_teachers_on_people_never_trained_on(data, tmp_path):
    """Nobody here opens the jaw or puckers far, so those two are checked by their error alone."""
    videos = [data / "clips/expressive.mp4", data / "clips/single_face.mp4"]
    videos += [data / "clips/face_noface.mov", data / "peer-outputs/openface-714.mp4"]
    scores = peer(tmp_path, data / "landmarker/face_landmarker.task", *videos)
    ours = pg.Track.join([pg.extract(video, appearance=False) for video in videos], {})
    figures = TARGETS["agreement"](ours.measures, TARGETS["strengths"](scores))
    for name in EXPRESSIONS:
        assert figures[name]["error"] < 0.08, name
        if name not in ("jaw_open", "pucker"):
            assert figures[name]["r"] >= (0.9 if name.startswith(("smile", "eye")) else 0.85), name
    to_their_right = scores["eyeLookOutRight"] - scores["eyeLookOutLeft"]
    assert correlation(ours["gaze_yaw"] - ours["yaw"], to_their_right) > 0.7
