"""Training from files of timed labels. The features are synthetic."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import padma_gpu as pg
from tests.affect.test_doubt import NAMES, clips
from tests.support.studies import save_track, write_table

SHOWN = [0, 1, 2, 1, 0, 2, 0, 1, 2]
SPANS = [(8 * n, 8 * n + 8, NAMES[affect]) for n, affect in enumerate(SHOWN)]


@pytest.fixture
def recording(tmp_path):
    face = np.concatenate(clips(np.random.default_rng(0), SHOWN, strength=2, frames=240))
    return {"path": save_track(tmp_path / "a.parquet", face), "subject": "ana"}


def run(folder, rows, **options):
    return pg.run(write_table(folder / "study.csv", rows), folder / "out", **options)


@pytest.mark.parametrize(
    "lines",
    [
        ["start;end;affect", *(f"{a},0;{b};{name.title()}" for a, b, name in SPANS)],
        ["Start (s),Stop (s),Behavior", *(f"{a},{b},{name}" for a, b, name in SPANS)],
        [
            "Time_Relative_sf,Duration_sf,Behavior,Event_Type",
            *(f"{a},8,{name},State start" for a, _, name in SPANS),
        ],
    ],
)
def test_each_interval_is_a_segment(recording, tmp_path, lines):
    (tmp_path / "codes.csv").write_text("\n".join(lines))
    result = run(tmp_path, [recording | {"labels": "codes.csv", "start": 4}])
    assert result.segments.start.tolist() == [4, *range(8, 72, 8)] and not result.errors
    assert result.segments.predicted.str.lower().tolist() == list(NAMES[SHOWN])
    assert result.metrics["sparse_share"] == 0


def test_overlaps_are_mixed_and_one_behaviour_has_its_absence(recording, tmp_path):
    (tmp_path / "two.csv").write_text("start,end,affect\n0,5,a\n3,9,b\n20,20,a\n30,35,b")
    table = run(tmp_path, [recording | {"labels": "two.csv"}]).segments
    assert list(zip(table.end, table.affect, strict=True)) == [
        (3, "a"), (5, "a+b"), (9, "b"), (20.5, "a"), (35, "b")
    ]  # fmt: skip
    (tmp_path / "one.csv").write_text("start,end,affect\n0,8,anger\n32,40,anger\n48,56,anger")
    result = run(tmp_path, [recording | {"labels": "one.csv"}])
    assert result.segments.affect.tolist() == ["anger", "none"] * 2 + ["anger"]
    assert 'counts as "none"' in result.warnings[0]


def test_numbers_are_ratings_and_faults_are_named(recording, tmp_path):
    (codes := tmp_path / "codes.csv").write_text(
        "start;end;pain\n"
        + "\n".join(f"{8 * n};{8 * n + 8};{shown},5" for n, shown in enumerate(SHOWN))
    )
    rows = [recording | {"labels": "codes.csv"}]
    assert run(tmp_path, rows, rating="pain").metrics["pearson"] > 0.8
    codes.write_text("start,end,pain\n0,1,bad")
    with pytest.raises(pg.PadmaError, match=r"codes\.csv: a label 'bad' is not a number"):
        run(tmp_path, rows, rating="pain")
    with pytest.raises(pg.PadmaError, match=r"lost\.eaf: cannot be read"):
        run(tmp_path, [recording | {"labels": "lost.eaf"}])


def test_labels_go_to_their_own_recording(recording, tmp_path):
    other = recording | {"path": shutil.copy(tmp_path / "a.parquet", tmp_path / "b.parquet")}
    lines = [
        f"{name}.mp4,{a},{b},{affect}"
        for name, part in (("b", SPANS[:3]), ("a", SPANS))
        for a, b, affect in part
    ]
    (codes := tmp_path / "codes.csv").write_text("\n".join(["path,start,end,affect", *lines]))
    rows = [each | {"labels": "codes.csv"} for each in (recording, other)]
    assert run(tmp_path, rows).segments.row.tolist() == [2] * 9 + [3] * 3
    codes.write_text("\n".join(["path,start,end,affect", *lines[3:]]))
    (error,) = run(tmp_path, rows).errors
    assert "row 3" in error and "was made for a.mp4" in error


def test_a_table_for_action_units_too_keeps_its_affects(recording, tmp_path):
    (tmp_path / "units.csv").write_text("start,end,unit\n0,30,AU12\n5,9,AU6")
    rows = [
        recording | {"start": a, "end": b, "affect": name, "labels": "units.csv"}
        for a, b, name in SPANS
    ]
    assert run(tmp_path, rows).segments.affect.tolist() == list(NAMES[SHOWN])


class TestCorrectingInElan:
    """The first model has seen no joy, so it is wrong on every third stretch."""

    @pytest.fixture
    def known(self, recording, tmp_path):
        faces = clips(np.random.default_rng(1), [0, 1] * 3, strength=2)
        rows = [
            {
                "path": save_track(tmp_path / f"{n}.parquet", face),
                "subject": "ana",
                "affect": NAMES[n % 2],
            }
            for n, face in enumerate(faces)
        ]
        cut = write_table(
            tmp_path / "cut.csv", [recording | {"start": a, "end": b} for a, b, _ in SPANS]
        )
        pg.predict(run(tmp_path, rows).models["ana"], cut, tmp_path / "new")
        return [*rows, recording | {"labels": "new/a.parquet.eaf"}]

    @staticmethod
    def edit(folder, change):
        tree = ElementTree.parse(path := folder / "new/a.parquet.eaf")
        for label, value in zip(pg.read_labels(path), tree.iter("ANNOTATION_VALUE"), strict=True):
            value.text = change(label, NAMES[SHOWN[int(label.start // 8)]], tree)
        tree.write(path)

    def test_untouched_guesses_are_neither_truth_nor_training(self, known, tmp_path):
        before = (tmp_path / "out/ana.padma").read_bytes()
        result = run(tmp_path, [*known[:-1], known[-1] | {"truth": known[-1]["labels"]}])
        assert result.metrics["n"] == 6 and "frames" not in result.metrics
        assert "own guesses" in result.warnings[0] and result.models["ana"].read_bytes() == before

    def test_nor_are_the_episodes_that_predict_wrote(self, known, tmp_path):
        result = run(tmp_path, [*known[:-1], known[-1] | {"labels": "new/episodes.csv"}])
        assert result.metrics["n"] == 6 and "own guesses" in result.warnings[0]

    def test_nor_are_guesses_that_were_all_shifted(self, known, tmp_path):
        tree = ElementTree.parse(path := tmp_path / "new/a.parquet.eaf")
        for slot in tree.iter("TIME_SLOT"):
            slot.set("TIME_VALUE", str(int(slot.get("TIME_VALUE")) + 40))
        tree.write(path)
        assert run(tmp_path, known).metrics["n"] == 6

    def test_corrections_outlast_another_prediction(self, known, tmp_path):
        self.edit(tmp_path, lambda label, truth, _: truth)
        first = run(tmp_path, known)
        pg.predict(first.models["ana"], tmp_path / "cut.csv", tmp_path / "new")
        second = run(tmp_path, known)
        assert second.segments.equals(first.segments) and "a.parquet.1.eaf" in second.warnings[0]

    def test_corrections_are_scored_and_give_a_better_model(self, known, tmp_path):
        self.edit(tmp_path, lambda label, truth, _: truth)
        result = run(tmp_path, known)
        assert set(result.segments.affect[6:]) == {"joy"} and result.metrics["skipped"] == 0
        model = pg.Padma.load(result.models["ana"])
        assert model.model_.about["segments"] == result.metrics["n"] + 6
        assert model.score(clips_as_tracks(tmp_path), NAMES[SHOWN]) == 1

    def test_a_guess_can_be_confirmed_alone_or_with_its_tier(self, known, tmp_path):
        self.edit(tmp_path, lambda label, *_: f"{label.text} !" if label.start == 8 else label.text)
        assert run(tmp_path, known).segments.affect[6:].tolist() == ["fear"]
        self.edit(
            tmp_path, lambda label, _, tree: tree.find("TIER").set("ANNOTATOR", "x") or label.text
        )
        result = run(tmp_path, known)
        assert result.metrics["n"] >= 15 and not any("guesses" in text for text in result.warnings)


def clips_as_tracks(folder):
    faces = clips(np.random.default_rng(2), SHOWN, strength=2)
    return [pg.Track.load(folder / save_track(folder / "test.parquet", face)) for face in faces]
