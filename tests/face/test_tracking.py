import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.regions import Region
from padma_gpu.face.searching import is_among
from padma_gpu.features.light import LIGHT
from padma_gpu.features.measures import MEASURE_NAMES
from tests.support.videos import encode, resized, scene

WIDE = (720, 260)


@pytest.fixture(scope="module")
def heads(pictures):
    large = pictures[0][20:220, 70:250]
    return large, resized(large[:, ::-1], 144, 160)


@pytest.fixture(scope="module")
def eventful(heads, tmp_path_factory):
    """The large face, on the left, is away for frames 45 to 109. The small one comes at 20."""
    large, small = heads
    frames = [
        scene(
            WIDE, *[(large, 40 + n // 4, 30)] * (not 45 <= n < 110), *[(small, 500, 50)] * (n >= 20)
        )
        for n in range(140)
    ]
    return encode(tmp_path_factory.mktemp("eventful") / "a.mp4", frames)


def test_the_person_is_kept_while_away_and_never_swapped(eventful):
    track = pg.extract(eventful)
    assert track.found.tolist() == [not 45 <= n < 110 for n in range(140)]
    assert np.nanmax(track["x_30"]) < 300 and track.metadata["others"] == 1


def test_left_and_right_are_two_people(eventful):
    left, right = (pg.extract(eventful, face=side) for side in ("left", "right"))
    assert np.nanmax(left["x_30"]) < 300 and np.nanmin(right["x_30"]) > 500
    assert right.found.tolist() == [n >= 20 for n in range(140)]


@pytest.mark.parametrize("leaves", [40, 64])
def test_a_passer_by_who_came_between_two_looks_is_not_taken_up(heads, tmp_path, leaves):
    large, small = heads
    frames = [
        scene(WIDE, *[(small, 60, 50)] * (n < leaves), *[(large, 480, 30)] * (n >= 35))
        for n in range(80)
    ]
    track = pg.extract(encode(tmp_path / "a.mp4", frames))
    assert track.found.tolist() == [n < leaves for n in range(80)]


def test_someone_alone_is_found_again_anywhere_even_for_one_frame(heads, tmp_path):
    places = {**dict.fromkeys(range(10), 40), 50: 300, **dict.fromkeys(range(70, 80), 500)}
    frames = [scene(WIDE, *[(heads[0], places.get(n), 30)] * (n in places)) for n in range(80)]
    track = pg.extract(encode(tmp_path / "a.mp4", frames))
    assert np.flatnonzero(track.found).tolist() == list(places)
    assert np.isnan(track.features[~track.found]).all() and np.isnan(track["x_0"][20])
    assert all((np.isfinite(track[name]) == track.found).all() for name in MEASURE_NAMES)


def looks_taken(monkeypatch):
    """Lists the network of each crop that is looked at."""
    look, looks = CompiledNetwork.look, []

    def counting(network, frames, request):
        cuts, outputs = look(network, frames, request)
        looks.extend([request.network] * len(outputs))
        return cuts, outputs

    monkeypatch.setattr(CompiledNetwork, "look", counting)
    return looks


@pytest.mark.parametrize("gain", [1, 0.15])
def test_an_empty_picture_is_searched_seldom_and_no_frame_of_a_face_is_lost(
    heads, tmp_path, monkeypatch, gain
):
    looks = looks_taken(monkeypatch)
    shown = [37, 104, 105, 106, *range(170, 178)]
    frames = [scene(WIDE, *[(heads[0], 300, 30)] * (n in shown)) for n in range(640)]
    video = encode(tmp_path / "a.mp4", [np.uint8(frame * gain) for frame in frames])
    assert np.flatnonzero(pg.extract(video, device="cpu").found).tolist() == shown
    assert 0 < looks.count("near") < 0.5 * len(frames)


def test_the_light_is_noted_for_each_second_with_a_face(heads, tmp_path):
    def light(lit):
        frames = [scene(WIDE, *[(np.uint8(lit), 300, 30)] * (n >= 40)) for n in range(96)]
        metadata = pg.extract(encode(tmp_path / "a.mp4", frames), device="cpu").metadata
        return dict(zip(("seconds", *LIGHT), np.transpose(metadata["light"]), strict=True))

    shade = np.linspace(0.4, 1, heads[0].shape[1])[:, None]
    plain, shaded, red = light(heads[0]), light(heads[0] * shade), light(heads[0] * (1, 0.7, 0.7))
    assert plain["seconds"].astype(int).tolist() == [1, 2]
    assert (shaded["side"] < plain["side"] - 0.1).all() and (shaded["face"] < plain["face"]).all()
    np.testing.assert_allclose(red["red"] - plain["red"], -np.log(0.7), atol=0.05)
    np.testing.assert_allclose(red["blue"], plain["blue"], atol=0.05)


@pytest.mark.parametrize("cut", [31, 32, 33])
def test_someone_alone_is_kept_across_a_cut(heads, tmp_path, cut):
    frames = [scene(WIDE, (heads[0], 40 if n < cut else 480, 30)) for n in range(45)]
    track = pg.extract(encode(tmp_path / "a.mp4", frames))
    assert track.found.all() and track.metadata["others"] == 0


def test_the_lower_half_of_a_face_is_no_second_face():
    whole = Region(715, 200, 219)
    assert is_among(Region(720, 238, 140), [whole])
    assert not is_among(whole, [Region(720, 238, 140)])
    assert not is_among(Region(720, 238, 70), [whole])  # someone in front of a large portrait
    assert not is_among(Region(830, 238, 140), [whole])


def test_stretches_run_ahead_are_not_run_again(heads, tmp_path, monkeypatch):
    looks = looks_taken(monkeypatch)
    frames = [scene(WIDE, (heads[0], 200 + n // 2, 30)) for n in range(320)]
    pg.extract(encode(tmp_path / "a.mp4", frames), workers=2, device="cpu")
    assert 320 < len(looks) < 1.2 * 320


def test_a_small_face_is_followed_back_to_where_it_came_in(heads, tmp_path):
    small = resized(heads[0], 108, 120)
    frames = [scene((1280, 720), *[(small, 900, 100)] * (n >= 5)) for n in range(24)]
    assert pg.extract(encode(tmp_path / "a.mp4", frames)).found.tolist() == [
        n >= 5 for n in range(24)
    ]


@pytest.mark.parametrize("speed", [6, 20])
def test_someone_who_walks_in_front_is_not_followed_away(heads, tmp_path, speed):
    own, passing = heads[0], heads[0][10:190, 30:150][:, ::-1]
    places = range(-200, 760, speed)
    frames = [scene(WIDE, (own, 270, 30), (passing, left, 45)) for left in places]
    track = pg.extract(encode(tmp_path / "a.mp4", frames))
    clear = np.abs(np.array(places) - 300) > 140
    assert track.found[clear].all() and np.ptp(track["x_30"][clear]) < 5
    assert track.metadata["others"] == 1


@pytest.mark.parametrize(
    ("size", "width", "corner"), [((3840, 2160), 170, (2900, 300)), ((1920, 1080), 95, (610, 800))]
)
def test_a_small_face_in_a_wide_shot(heads, tmp_path, size, width, corner):
    frame = scene(size, (resized(heads[0], width, width * 10 // 9), *corner))
    track = pg.extract(encode(tmp_path / "a.mp4", [frame] * 35))
    assert track.found.all() and corner[0] < track["x_30"].mean() < corner[0] + width


@pytest.mark.parametrize("corner", [(-45, 30), (585, 30), (200, -55), (200, 100)])
def test_a_face_at_the_edge(heads, tmp_path, corner):
    assert pg.extract(
        encode(tmp_path / "a.mp4", [scene(WIDE, (heads[0], *corner))] * 3)
    ).found.all()


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_workers_and_batch_size_change_nothing(eventful, where):
    first, *others = (
        pg.extract(eventful, device=where, workers=workers, batch_size=batch)
        for workers, batch in ((1, 1), (2, 64), (5, None))
    )
    for other in others:
        np.testing.assert_array_equal(other.landmarks, first.landmarks)
        np.testing.assert_array_equal(other.features, first.features)
        np.testing.assert_equal(other.measures, first.measures)
