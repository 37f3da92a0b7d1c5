"""Two subjects are two faces."""

import shutil

import pandas as pd
import pytest

import padma_gpu as pg
from tests.support.videos import encode, pictures_of, scene


@pytest.fixture
def labelled(unbroken, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def label(ana, bob, path="a.mp4"):
        rows = [{"path": path, "subject": "ana"} | ana, {"path": path, "subject": "bob"} | bob]
        return pg.predict(unbroken / "synthetic-01.padma", pd.DataFrame(rows), "out")

    return label


@pytest.mark.parametrize(
    ("ana", "bob"),
    [
        ({}, {}),
        ({}, {"path": "copy.mp4"}),
        ({}, {"face": "left"}),
        ({"end": 0.5}, {"start": 0.8}),
    ],
)
def test_one_face_is_not_two_people(labelled, pictures, ana, bob):
    shutil.copy(encode("a.mp4", [scene((640, 240), (p, 0, 0)) for p in pictures]), "copy.mp4")
    with pytest.raises(pg.PadmaError, match=r"subjects ana \(row 2\) and bob are the same face"):
        labelled(ana, bob)


def test_two_faces_side_by_side_or_in_turn_are(labelled, pictures):
    encode("a.mp4", [scene((640, 240), (p, 0, 0), (p, 320, 0)) for p in pictures])
    assert labelled({"face": "left"}, {"face": "right"}).segments.predicted.notna().all()
    encode("b.mp4", [*pictures[:15], *[pictures[0] * 0] * 3, *pictures[15:]])
    assert not labelled({"end": 0.5}, {"start": 0.6}, "b.mp4").errors


def test_a_hard_cut_between_real_people_is_a_break(labelled, data):
    videos = data / "acted-emotions/videos"
    first, second = (pictures_of(next(iter(sorted(videos.glob(f"{n}-*"))))) for n in ("02", "03"))
    encode("a.mp4", first[20:50] + second[20:50])
    assert not labelled({"end": 1}, {"start": 1}).errors


def test_predict_marks_what_the_model_was_trained_on(synthetic, unbroken, tmp_path, padma):
    rows = pd.read_csv(synthetic)[:4].assign(
        path=lambda t: f"{synthetic.parent}/" + t.path, truth=""
    )
    tracks = {"tracks": unbroken / "tracks"}
    model = pg.fit(rows[:3].assign(end=1.0), tmp_path, **tracks).models["synthetic-01"]
    copy = shutil.copy(rows.path[0], tmp_path / "copy.mp4")
    new = pd.DataFrame({"path": [copy, *rows.path[1:]], "start": [0, 0.9, 1.0, 0]})
    new.to_csv(tmp_path / "new.csv", index=False)
    shown = padma("predict", model, tmp_path / "new.csv", "-o", tmp_path)
    assert pd.read_csv(tmp_path / "segments.csv").trained_on.tolist() == [True, True, False, False]
    assert "trained on 2 of these 4 segments" in shown
    parts = [pg.extract(path).between(1, None) for path in rows.path[2:]]
    pg.Padma().fit(parts, "ab").save(tmp_path / "mine.padma")
    marked = pg.predict(tmp_path / "mine.padma", new, tmp_path).segments.trained_on
    assert marked.tolist() == [False, False, True, True]
