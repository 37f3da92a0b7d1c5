import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.spatial.transform import Rotation

import padma_gpu as pg
from padma_gpu.extraction import extractor
from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.flaws.evidence import Evidence, evidence_of, evidence_of_landmarks
from padma_gpu.face.flaws.turn import rotations
from padma_gpu.face.flaws.verdicts import SURELY_COVERED, flaws_of
from padma_gpu.face.regions import Region
from padma_gpu.face.requests import Request
from padma_gpu.features.alignment import TEMPLATE, align, pose
from padma_gpu.video.frames import Recording
from tests.support.gpus import gpu_engine
from tests.support.videos import encode, pictures_of, resized, scene

COMPRESSED = {"crf": "26", "preset": "veryfast", "g": "25", "threads": "1"}


def flaws_in(tmp_path, pictures, options=None, **settings):
    path = encode(tmp_path / "a.mp4", pictures, options=options)
    track = pg.extract(path, device="cpu", appearance=False, **settings)
    assert track.found.mean() > 0.9
    return track.flaw


def masked(picture, landmarks, colour=(168, 200, 224)):
    (left, right), top, bottom = landmarks[[3, 13], 0], landmarks[30, 1], landmarks[8, 1]
    picture = picture.copy()
    picture[round(top) : round(bottom), round(left) : round(right)] = colour
    return picture


def living(frames, rng):
    """The evidence of somebody who is plainly seen, and moves a little."""
    level = np.ones(frames)
    x, y = 200 + rng.normal(0, 0.4, (2, frames)).cumsum(1)
    return Evidence(
        span=60 * level,
        x=x,
        y=y,
        outside=-level,
        pitch=rng.normal(0, 5, frames),
        yaw=rng.normal(0, 5, frames),
        change=rng.uniform(0.02, 0.1, frames),
        light=0.4 * level,
        cover=rng.normal(-11, 1, frames),
        blur=0.6 * level,
    )


def verdicts(evidence, rate=30):
    return flaws_of(np.column_stack(evidence).astype(np.float32), np.arange(len(evidence.x)) / rate)


def hold(evidence, part, rng):
    evidence.change[part] = rng.uniform(0, 0.003, len(evidence.x[part]))
    evidence.x[part], evidence.y[part] = evidence.x[part.start], evidence.y[part.start]


@pytest.mark.parametrize("seed", range(20))
def test_planted_flaws_are_found_where_they_are_and_nowhere_else(seed):
    rng = np.random.default_rng(seed)
    rate = int(rng.choice([10, 15, 25, 30, 60]))
    evidence, expected = living(40 * rate, rng), np.full(40 * rate, "", "U7")
    spoilt = {"dark": ("light", 0.01), "small": ("span", 8), "edge": ("outside", 0.2)}
    spoilt |= {"turned": (rng.choice(["yaw", "pitch"]), rng.choice([-55, 55]))}
    spoilt |= {"blurred": ("blur", 5), "covered": ("cover", 6)}
    for n, name in enumerate(rng.permutation([*spoilt, "frozen", "no face"])):
        part = slice(start := (5 * n + 1) * rate, start + int(rng.integers(rate, 3 * rate)))
        if name == "no face":
            for column in evidence:
                column[part] = np.nan
            continue
        if name == "frozen":
            hold(evidence, part, rng)
            evidence.change[(part.start + part.stop) // 2] = 0.1  # a key frame
        else:
            getattr(evidence, spoilt[name][0])[part] = spoilt[name][1]
        expected[part] = name
    np.testing.assert_array_equal(verdicts(evidence, rate), expected)


def test_only_a_living_picture_that_stops_is_frozen():
    rng = np.random.default_rng(0)
    photograph, drifting, tripled, brief, compressed = (living(600, rng) for _ in range(5))
    photograph = Evidence(*(column[:270] for column in photograph))
    hold(photograph, slice(0, 270), rng)
    drifting.change[200:400] = 0.003
    tripled.change[np.arange(600) % 3 > 0] = 0
    hold(brief, slice(300, 312), rng)
    for start in range(0, 600, 50):  # the picture is renewed now and then
        hold(compressed, slice(start + 6, start + 50), rng)
    for evidence in (photograph, drifting, tripled, brief, compressed):
        assert set(verdicts(evidence)) == {""}


def test_a_call_that_is_frozen_for_most_or_all_of_its_length():
    rng = np.random.default_rng(0)
    dead, stuttering = living(330, rng), living(600, rng)
    hold(dead, slice(0, 330), rng)
    assert set(verdicts(dead)) == {"frozen"}
    for start in range(0, 600, 120):
        hold(stuttering, slice(start + 25, start + 120), rng)
    np.testing.assert_array_equal(verdicts(stuttering) == "frozen", np.arange(600) % 120 >= 25)


def test_a_freeze_is_found_in_someone_who_hardly_moves():
    quiet = living(300, rng := np.random.default_rng(0))
    hold(quiet, slice(100, 150), rng)
    quiet.change[:] /= 5
    quiet.change[:100] = quiet.change[150:] = 0.007
    assert np.flatnonzero(verdicts(quiet) == "frozen").tolist() == list(range(100, 150))


def test_a_mouth_is_judged_against_the_same_persons_other_frames():
    rng = np.random.default_rng(0)
    bearded, plain, covered = (living(300, rng) for _ in range(3))
    bearded.cover[:] = plain.cover[100:150] = SURELY_COVERED - 0.5
    plain.cover[200] = 20  # one frame is outvoted
    covered.cover[:] = SURELY_COVERED + 1
    assert set(verdicts(bearded)) == {""} and set(verdicts(covered)) == {"covered"}
    assert np.flatnonzero(verdicts(plain) == "covered").tolist() == list(range(100, 150))


def test_no_frames_and_no_faces_have_no_flaws():
    for frames in (0, 1, 40):
        rows = evidence_of([None] * frames, None, (640, 480))
        assert flaws_of(rows, np.arange(frames) / 30).tolist() == [""] * frames


def test_the_turn_is_the_tracks_own():
    rng = np.random.default_rng(0)
    turns = Rotation.from_euler("xyz", rng.uniform(-70, 70, (200, 3)), degrees=True).as_matrix()
    shapes = (TEMPLATE + rng.normal(0, 0.03, (200, 68, 3))) @ turns.mT
    landmarks = shapes * rng.uniform(8, 900, (200, 1, 1)) + 300
    np.testing.assert_allclose(pose(rotations(landmarks)), pose(align(landmarks)[1]), atol=1e-3)


def test_evidence_does_not_depend_on_how_the_frames_are_divided(pictures):
    mesh, recording, (height, width, _) = CompiledNetwork("mesh"), Recording("a"), pictures[0].shape
    region, faces = Region(width / 2, height / 2, 0.9 * height), []
    for picture in pictures[:32]:
        faces.append(mesh.answer(recording.rgb_frame(0, picture), Request("mesh", 0, region)))
        region = faces[-1].region
    faces[9] = faces[20] = None
    whole = evidence_of(faces, None, (width, height))
    assert np.flatnonzero(np.isnan(Evidence(*whole.T).change)).tolist() == [0, 9, 10, 20, 21]
    for cut in (1, 9, 10, 15, 31):
        first = evidence_of(faces[:cut], None, (width, height))
        second = evidence_of(faces[cut:], faces[cut - 1], (width, height))
        np.testing.assert_array_equal(np.concatenate([first, second]), whole)


def test_landmarks_alone_show_size_edge_turn_and_exact_repeats():
    rng, times = np.random.default_rng(0), np.arange(300) / 30
    landmarks = TEMPLATE * 60 + (300, 200, 0) + rng.normal(0, 0.2, (300, 68, 3))
    head = np.zeros((300, 3))
    landmarks[30:60] /= 8
    landmarks[90:120, :, 0] += 330
    head[150:180, 1] = -50
    landmarks[210:240] = landmarks[209]
    flaw = flaws_of(evidence_of_landmarks(landmarks, head, (640, 480)), times)
    expected = ["", "small", "", "edge", "", "turned", "", "frozen", "", ""]
    np.testing.assert_array_equal(flaw, np.repeat(expected, 30))
    assert "edge" not in flaws_of(evidence_of_landmarks(landmarks, head, None), times)


def test_the_synthetic_study_has_no_flaws(unbroken):
    tracks = list(map(pg.Track.load, unbroken.glob("tracks/**/*.parquet")))
    assert len(tracks) == 12 and {flaw for track in tracks for flaw in track.flaw} == {""}


def test_a_mask_is_found_for_a_while_throughout_and_in_a_photograph(tmp_path, pictures, plain):
    covered = [masked(*pair) for pair in zip(pictures, plain.landmarks, strict=True)]
    flaw = flaws_in(tmp_path, pictures[:20] + covered[20:])
    assert flaw.tolist() == [""] * 20 + ["covered"] * 20
    assert set(flaws_in(tmp_path, covered[:8])) == {"covered"}
    Image.fromarray(covered[0]).save(tmp_path / "a.png")
    assert pg.extract(tmp_path / "a.png").flaw.tolist() == ["covered"]


def test_engines_workers_and_batch_sizes_agree(tmp_path, pictures, plain, monkeypatch):
    covered = [masked(pictures[n], plain.landmarks[n]) for n in range(26, 40)]
    frames = pictures[:26] + covered
    expected = flaws_in(tmp_path, frames, workers=1, batch_size=1)
    assert set(expected) == {"", "covered"}
    np.testing.assert_array_equal(flaws_in(tmp_path, frames, workers=2, batch_size=256), expected)
    monkeypatch.setattr(extractor, "open_engine", lambda *_: gpu_engine("cpu"))
    np.testing.assert_array_equal(flaws_in(tmp_path, frames), expected)


def test_spoilt_pictures_are_named_for_what_spoils_them(tmp_path, pictures, plain):
    picture, points = pictures[0], plain.landmarks[0]
    height, width, _ = picture.shape
    span = float(np.linalg.norm(points[45] - points[36]))
    cases = {
        "small": resized(picture, *(2 * round(5 * side / span) for side in (width, height))),
        "blurred": np.asarray(Image.fromarray(picture).filter(ImageFilter.GaussianBlur(span / 17))),
    }
    for name, spoilt in cases.items():
        assert set(flaws_in(tmp_path, [spoilt] * 4, {"crf": "1"})) == {name}, name
    shifts = np.linspace(0, width - points[26, 0] + span / 4, 20).astype(int)
    leaving = [scene((width, height), (picture, x, 0)) for x in [*shifts, *[shifts[-1]] * 3]]
    assert flaws_in(tmp_path, leaving)[[0, 10, -1]].tolist() == ["", "", "edge"]
    dimmed = flaws_in(tmp_path, [picture] * 3 + [picture // 10] * 3 + [picture // 32] * 3)
    assert dimmed.tolist() == [""] * 6 + ["dark"] * 3


def test_a_frozen_tile_is_found_after_encoding_and_its_neighbour_is_not(data, tmp_path):
    videos = data / "acted-emotions/videos"
    left, right = (pictures_of(videos / f"{n}-01-03_01.mp4")[12:] for n in ("02", "09"))
    right = right[:20] + [right[19]] * 30 + right[50:]
    frames = [
        scene((720, 270), (left[n], 0, 0), (right[n], 360, 0))
        for n in range(min(len(left), len(right)))
    ]
    one, other = (flaws_in(tmp_path, frames, COMPRESSED, face=face) for face in ("right", "left"))
    assert set(one[24:47]) == {"frozen"} and {*one[:17], *one[56:], *other} == {""}


def test_stills_and_doubled_frames_are_not_frozen(tmp_path, pictures):
    assert set(flaws_in(tmp_path, pictures[:1] * 40, COMPRESSED)) == {""}
    assert set(flaws_in(tmp_path, [pictures[n - n % 3] for n in range(40)], COMPRESSED)) == {""}


@pytest.mark.parametrize(
    ("name", "start", "stop"), [("gestures/bird.mkv", 16, 43), ("clips/expressive.mp4", 58, 228)]
)
def test_real_hands_are_found(data, name, start, stop):
    """Neither recording was trained on. The second one's frames are model-labelled."""
    flaw = pg.extract(data / name, appearance=False).flaw
    assert (flaw[start:stop] == "covered").mean() >= 0.9
    assert (np.delete(flaw, range(start - 4, stop + 4)) != "").mean() < 0.03


def test_clean_recordings_are_left_alone(data, acted_tracks):
    acted = np.concatenate([pg.Track.load(p).flaw for p in acted_tracks.glob("**/*.parquet")])
    assert len(acted) == 14085 and (acted != "").mean() < 0.01
    for name in ("peer-outputs/openface-714.mp4", "clips/single_face.mp4"):
        assert (pg.extract(data / name, appearance=False).flaw != "").mean() < 0.03


def test_dark_skin_and_beards_are_no_flaw(data):
    for number in ("025", "042", "061", "062", "096", "099", "037", "070", "092", "101"):
        for path in data.glob(f"portraits/*/{number}.jpg"):
            assert pg.extract(path, appearance=False).flaw.tolist() == [""]
