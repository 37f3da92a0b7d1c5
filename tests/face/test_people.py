"""Synthetic calls of real people: who is followed, and what is said when that cannot be told."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import padma_gpu as pg
from padma_gpu.face.choosing import pictures_among
from padma_gpu.face.life import Movement
from padma_gpu.face.limits import LIMIT
from padma_gpu.face.people import recognise
from padma_gpu.face.regions import Region
from padma_gpu.face.sightings import Sighting
from padma_gpu.features.measures import EXPRESSIONS
from tests.support.calls import call, fading, followed, looped
from tests.support.videos import encode, pictures_of, resized, scene

TILE = (360, 270)
SHUFFLED = [(45, [0, 1, 2, 3]), (40, [3, 2, 1, 0]), (30, [1, None, 0, 3])]


@pytest.fixture(scope="module")
def videos(data):
    names = "01-01-03_01", "07-01-02_01", "02-01-03_01", "09-01-03_01"
    return [data / f"acted-emotions/videos/{name}.mp4" for name in names]


@pytest.fixture(scope="module")
def clips(videos):
    return [looped(pictures_of(path)[12:]) for path in videos]


@pytest.fixture(scope="module")
def gallery(clips, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "call.mp4"
    return path, call(path, clips, SHUFFLED, TILE, 2)


@pytest.mark.parametrize("lengths", [(32, 32, 20), (31, 2, 40), (50, 15, 17)])
def test_another_speaker_is_a_gap_and_is_reported(clips, tmp_path, lengths):
    layouts = list(zip(lengths, ([0], [1], [0]), strict=True))
    shown = call(tmp_path / "a.mp4", clips, layouts, TILE, 1)
    track = pg.extract(tmp_path / "a.mp4")
    assert track.found.tolist() == [order == [0] for order in shown]
    assert track.metadata["others"] == (lengths[1] > 2)


def test_two_men_in_one_room_are_not_taken_for_one(data, tmp_path):
    men = [looped(pictures_of(data / f"gestures/{sign}.mkv")) for sign in ("bird", "no")]
    shown = call(tmp_path / "a.mp4", men, [(40, [0]), (40, [1]), (40, [0])], (640, 480), 1)
    assert pg.extract(tmp_path / "a.mp4").found.tolist() == [order == [0] for order in shown]


@pytest.mark.parametrize("name", ["gestures/turning.gif", "clips/expressive.mp4"])
def test_a_quick_movement_is_not_another_person(data, name):
    track = pg.extract(data / name, appearance=False)
    assert track.found.all() and (track.metadata["others"], track.metadata["doubt"]) == (0, "")


def test_a_mask_is_not_another_person(clips, tmp_path):
    frames = [clips[0](n).copy() for n in range(70)]
    for frame in frames[30:]:
        frame[143:238, 108:252] = (168, 200, 224)
    track = pg.extract(encode(tmp_path / "a.mp4", frames))
    assert track.found.all() and track.metadata["others"] == 0


@pytest.mark.parametrize(("first", "second", "length"), [(0, 1, 30), (2, 3, 12), (3, 0, 50)])
def test_a_dissolve_to_another_face_and_back_is_a_gap(clips, tmp_path, first, second, length):
    there = fading(clips[first], clips[second], 40, length)
    back = fading(there, clips[first], 90 + length, length)
    path = encode(tmp_path / "a.mp4", [back(n) for n in range(140 + 2 * length)])
    people = pg.extract_all(path, tmp_path / "out", face="all").people
    one, other = map(pg.Track.load, people.track)
    between = slice(40 + length, 90 + length)
    assert one.found[:32].all() and one.found[-40:].all() and not one.found[between].any()
    assert other.found[between][8:-8].all() and not (
        other.found[:40].any() or other.found[-50:].any()
    )
    alone = pg.extract(encode(tmp_path / "b.mp4", [clips[second](n) for n in range(90 + length)]))
    assert np.nanmedian(np.abs(other.landmarks[between] - alone.landmarks[between])) < 0.5
    assert pg.extract(path, appearance=False).found.tolist() == one.found.tolist()


@pytest.mark.parametrize(
    "gain", [(0.35, 0.45, 0.8), np.linspace(-0.5, 2.5, 360).clip(0.25)[:, None]]
)
def test_a_change_of_light_is_not_another_person(clips, tmp_path, gain):
    clip = fading(clips[0], lambda n: clips[0](n) * gain, 40, 20)
    track = pg.extract(encode(tmp_path / "a.mp4", [clip(n) for n in range(100)]), appearance=False)
    assert track.found.all() and track.metadata["others"] == 0


def test_everyone_is_followed_to_their_new_tile(gallery, tmp_path):
    (path, shown), out = gallery, tmp_path / "out"
    result = pg.extract_all(path, out, face="all")
    assert not result.errors
    people = pd.read_csv(out / "people.csv")
    assert people.person.tolist() == [1, 2, 3, 4]
    for person, track in enumerate(people.track):
        seen = followed(pg.Track.load(track), shown, TILE, 2)
        assert seen == [person] * sum(person in order for order in shown)
    assert pg.extract_all(path, out, face="all").inputs.reused.all()
    assert pg.extract_all(path, out, face=3).inputs.reused.all()


@pytest.mark.parametrize(("face", "person"), [(2, 1), ("4", 3), ("largest", None)])
def test_one_person_is_followed_to_their_new_tile(gallery, face, person):
    path, shown = gallery
    seen = followed(pg.extract(path, face=face), shown, TILE, 2)
    person = seen[0] if person is None else person
    assert seen == [person] * sum(person in order for order in shown)


def test_a_number_that_nobody_has(gallery):
    with pytest.raises(ValueError, match=r"call\.mp4: there is no person 5; it shows 4"):
        pg.extract(gallery[0], face=5)


def test_workers_and_batch_size_change_nobody(gallery):
    first, second = (
        pg.extract(gallery[0], face=3, workers=workers, batch_size=batch)
        for workers, batch in ((1, 1), (4, None))
    )
    np.testing.assert_array_equal(first.landmarks, second.landmarks)
    assert first.flaw.tolist() == second.flaw.tolist()


@pytest.mark.parametrize("actor", range(4))
def test_a_photograph_from_another_clip_chooses_the_person(gallery, videos, tmp_path, actor):
    other = videos[actor].with_name(f"{videos[actor].name[:2]}-02-01_01.mp4")
    Image.fromarray(pictures_of(other)[30]).save(photograph := tmp_path / "who.jpg")
    track = pg.extract(gallery[0], face=photograph)
    assert set(followed(track, gallery[1], TILE, 2)) == {actor}


def test_a_photograph_of_a_stranger_or_of_nobody_is_refused(gallery, data, tmp_path):
    with pytest.raises(ValueError, match="nobody in it is clearly the person in"):
        pg.extract(gallery[0], face=data / "portraits/neutral/001.jpg")
    Image.new("RGB", (200, 200)).save(blank := tmp_path / "blank.png")
    with pytest.raises(ValueError, match=r"blank\.png: it must show one face, and shows 0"):
        pg.extract(gallery[0], face=blank)


def test_describe_and_overlay_take_everyone(gallery, tmp_path, padma):
    padma("describe", gallery[0], "--face", "all", "-o", tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary.person.tolist() == [1, 2, 3, 4]
    padma("overlay", gallery[0], "--face", "all", "-o", tmp_path)
    (overlay,) = tmp_path.glob("*.mp4")
    change = np.abs(pictures_of(overlay)[9].astype(int) - pictures_of(gallery[0])[9]).max(2) > 60
    assert (change.reshape(2, 270, 2, 360).sum((1, 3)) > 500).all()


def test_predict_takes_everyone(gallery, videos, tmp_path):
    tracks = [pg.extract(path) for path in videos]
    pg.Padma().fit(tracks, list("abab")).save(model := tmp_path / "m.padma")
    result = pg.predict(model, gallery[0], tmp_path / "out", face="all")
    assert result.segments.person.tolist() == [1, 2, 3, 4]
    assert result.segments.predicted.tolist() == list("abab")
    assert set() < set(result.episodes.person) == set(result.moments.person) <= {1, 2, 3, 4}


def test_twenty_five_tiles(data, tmp_path):
    portraits = sorted(data.glob("portraits/neutral/*.jpg"))[:25]
    stills = [np.asarray(Image.open(path).resize((216, 216))) for path in portraits]
    clips = [looped([scene((384, 216), (still, 84, 0))]) for still in stills]
    layouts = [(20, list(range(25))), (20, np.random.default_rng(0).permutation(25).tolist())]
    shown = call(tmp_path / "a.mp4", clips, layouts, (384, 216), 5)
    people = pg.extract_all(tmp_path / "a.mp4", tmp_path / "out", face="all").people
    seen = [followed(pg.Track.load(track), shown, (384, 216), 5) for track in people.track]
    assert seen == [[person] * 40 for person in range(25)]


def test_a_larger_photograph_on_the_wall_is_not_the_subject(clips, data, tmp_path):
    poster = Image.open(data / "portraits/smiling/001.jpg")
    poster = np.asarray(poster.resize((520, 520)).crop((80, 80, 440, 440)))
    random = np.random.default_rng(0)
    frames = [scene((720, 360), (clips[0](n), 0, 45), (poster, 360, 0)) for n in range(60)]
    noisy = [(f + random.normal(0, 4, f.shape)).clip(0, 255).astype("u1") for f in frames]
    track = pg.extract(encode(tmp_path / "a.mp4", noisy))
    assert track.found.all() and track["x_30"].max() < 360
    assert (track.metadata["others"], track.metadata["pictures"]) == (0, 1)
    assert pg.extract(encode(tmp_path / "still.mp4", [poster] * 40)).found.all()


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_video_gives_the_upright_measures(clips, tmp_path, quarters):
    frames = [clips[0](n) for n in range(70)]
    upright = pg.extract(encode(tmp_path / "a.mp4", frames))
    turned = pg.extract(encode(tmp_path / "b.mp4", [np.rot90(f, -quarters) for f in frames]))
    assert turned.metadata["turned"] == 90 * quarters and turned.found.all()
    assert not any(turned.flaw)
    for name in EXPRESSIONS:
        assert np.abs(turned[name] - upright[name]).mean() < 0.04, name
    for name in ("pitch", "yaw", "roll", "gaze_yaw", "gaze_pitch"):
        assert np.nanmean(np.abs(turned[name] - upright[name])) < 1.5, name


def test_a_picture_that_turns_over_half_way(clips, tmp_path):
    frames = [clips[0](n) for n in range(75)]
    upright = pg.extract(encode(tmp_path / "a.mp4", frames))
    frames[25:] = [frame[::-1, ::-1] for frame in frames[25:]]
    turning = pg.extract(encode(tmp_path / "b.mp4", frames))
    assert turning.found.all() and np.abs(turning.pose - upright.pose).mean(0).max() < 1.5


def test_everyone_in_a_call_that_is_upside_down(gallery, tmp_path):
    frames = [frame[::-1, ::-1] for frame in pictures_of(gallery[0])]
    result = pg.extract_all(encode(tmp_path / "a.mp4", frames), tmp_path / "out", face="all")
    assert sorted(result.people.share.round(2)) == [0.74, 1, 1, 1]
    assert all(pg.Track.load(track).metadata["turned"] == 180 for track in result.people.track)


@pytest.mark.parametrize("away", [0, 15])
def test_a_look_alike_who_takes_the_seat_is_not_the_person(clips, videos, tmp_path, away):
    alike = looped(pictures_of(videos[0].with_name("03-01-03_01.mp4"))[12:])
    layouts = [(40, [4, 1]), (away, [None, 1]), (40, [2, 1])]
    call(tmp_path / "a.mp4", [*clips, alike], layouts, TILE, 2)
    track = pg.extract(tmp_path / "a.mp4", face="left")
    assert np.flatnonzero(track.found).tolist() == list(range(40))


def test_a_small_caller_beside_a_large_one(clips, tmp_path):
    frames = [
        scene((1280, 720), (resized(clips[0](n), 960, 720), 0, 0), (small, 1020, 520))
        for n in range(40)
        for small in [resized(clips[1](n), 240, 180)]
    ]
    path = encode(tmp_path / "a.mp4", frames)
    assert pg.extract(path).metadata["others"] == 1
    assert (pg.extract(path, face="right")["x_30"] > 1020).all()


def test_left_and_right_differ_when_the_host_begins_in_the_middle(clips, tmp_path):
    frames = [scene((720, 270), (clips[0](n), 160, 0)) for n in range(40)]
    frames += [scene((720, 270), (clips[1](n), 0, 0), (clips[0](n), 360, 0)) for n in range(40)]
    path = encode(tmp_path / "a.mp4", frames)
    assert [pg.extract(path, face=side).found.sum() for side in ("left", "right")] == [40, 80]


def test_two_quiet_people_are_both_people(data, tmp_path):
    result = pg.extract_all(data / "gestures/pair.gif", tmp_path, face="all")
    assert result.people.share.tolist() == [1, 1]


def test_someone_who_stares_is_a_person(clips, data, tmp_path):
    staring = looped(pictures_of(data / "peer-outputs/openface-714.mp4")[40:104])
    height, width, _ = staring(0).shape
    tiles = [resized(staring(n), round(360 * width / height), 360) for n in range(64)]
    frames = [scene((1000, 360), (tiles[n], 0, 0), (clips[0](n), 640, 0)) for n in range(64)]
    path = encode(tmp_path / "a.mp4", frames)
    assert pg.extract_all(path, tmp_path / "all", face="all").people.share.tolist() == [1, 1]
    assert (pg.extract(path, face="left")["x_30"] < 640).all()
    warnings = pg.extract_all(path, tmp_path / "largest").warnings
    assert any("passed over for a livelier one" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("seconds", "swaying", "blinks", "picture"),
    [(2, False, 0, True), (2, True, 0, False), (60, True, 0, True), (60, True, 2, False)],
)
def test_a_face_that_sways_is_a_picture_only_after_a_long_time(seconds, swaying, blinks, picture):
    frames = 30 * seconds
    still, lively = (_sighting(0, frames, [n, 0], x=200 * n) for n in (1, 3))
    still.movement = Movement(frames, frames * swaying, 32 * blinks, 32 * blinks)
    lively.movement = Movement(*[frames] * 4)
    assert len(pictures_among(recognise([still, lively], frames).people, rate=30)) == picture


def test_a_replaced_recording_leaves_no_tracks_of_its_old_people(gallery, videos, tmp_path):
    for video in (gallery[0], videos[0]):
        pg.extract_all(shutil.copy(video, tmp_path / "a.mp4"), tmp_path / "out", face="all")
    assert [path.name for path in tmp_path.glob("out/*.parquet")] == ["a.mp4.person-1.parquet"]
    assert len(list(tmp_path.glob("out/superseded/*.parquet"))) == 4
    with pytest.raises(ValueError, match="a track has one face"):
        pg.extract_all(tmp_path / "out/a.mp4.person-1.parquet", tmp_path / "other", face=2)


def test_a_tables_own_person_column_is_kept(gallery, videos, tmp_path):
    table = {"path": [gallery[0], videos[0]], "person": ["team", "bo"], "face": ["all", "largest"]}
    summary = pg.describe(pd.DataFrame(table), tmp_path).summary
    assert summary.study_person.tolist() == ["team"] * 4 + ["bo"]
    assert summary.person.fillna(0).tolist() == [1, 2, 3, 4, 0]


def test_a_subjects_row_that_shows_someone_else_is_named(data, acted_tracks, tmp_path):
    study = pd.read_csv(data / "acted-emotions/study.csv", dtype=str)
    study["path"] = [data / "acted-emotions" / path for path in study.path]

    def strangers(table):
        warnings = pg.describe(table, tmp_path, tracks=acted_tracks).warnings
        return [warning for warning in warnings if "another person" in warning]

    assert not strangers(study)
    study.loc[40, "subject"] = study.subject[0]
    (warning,) = strangers(study)
    assert study.path[40].name in warning


def _sighting(first, frames, look, x=100, at_cut=True):
    region = Region(x, 100, 150)
    sighting = Sighting(first, first, at_cut, region, region, looks=[np.array(look) * LIMIT])
    sighting.place([region] * frames)
    return sighting


def test_someone_who_could_be_either_of_two_is_given_to_neither():
    twins = [_sighting(0, 50, [0, 0], x=100), _sighting(0, 50, [0.6, 0], x=500)]
    first, second, newcomer = recognise([*twins, _sighting(50, 50, [0.3, 0.2])], 100).people
    assert (first.frames, second.frames) == (50, 50) and newcomer.perhaps == [first, second]


@pytest.mark.parametrize("seed", range(20))
def test_nobody_is_in_two_places_and_no_sighting_is_lost(seed):
    random = np.random.default_rng(seed)
    sightings = [
        _sighting(
            *random.integers(1, (300, 60)).tolist(), random.random(2) * 3, 200 * n, n % 2 == 0
        )
        for n in range(25)
    ]
    cast = recognise(sightings, 360)
    everyone = [person.sightings for person in cast.people + cast.unsure]
    assert sorted(map(id, itertools.chain(*everyone))) == sorted(map(id, sightings))
    assert all(a.stop <= b.first for own in everyone for a, b in itertools.pairwise(own))
