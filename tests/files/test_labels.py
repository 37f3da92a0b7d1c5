import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.files.labels import Label, select_labels
from tests.affect_study.test_evaluation import evaluate
from tests.support.studies import feature_rows

EAF = """<ANNOTATION_DOCUMENT><HEADER>
<MEDIA_DESCRIPTOR MEDIA_URL="a.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="500"/></HEADER><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="b"/>
<TIME_SLOT TIME_SLOT_ID="c" TIME_VALUE="2000"/></TIME_ORDER>
<TIER TIER_ID="speech"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="1" TIME_SLOT_REF1="a"
 TIME_SLOT_REF2="b"><ANNOTATION_VALUE>well</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="2" TIME_SLOT_REF1="b" TIME_SLOT_REF2="c">
<ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="mood"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="3" ANNOTATION_REF="2">
<ANNOTATION_VALUE> Calm </ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""
OBSERVER = [
    ["Time_Relative_sf", "Duration_sf", "Behavior", "Event_Type"],
    [1.5, 2, "AU12", "State start"],
    [2, 0, "AU45", "Point"],
    [3.5, 0, "AU12", "State stop"],
]
EXPECTED = [Label(1.5, 3.5, "AU12"), Label(2, 2, "AU45")]


def read(path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    return sorted(pg.read_labels(path))


def test_elan_references_blank_slots_and_offsets(tmp_path):
    expected = [Label(0.5, 1.5, "well", "speech"), Label(1.5, 2.5, "Calm", "mood")]
    assert read(tmp_path / "a.eaf", EAF) == expected
    with pytest.raises(InputError, match=r"a\.eaf: damaged"):
        read(tmp_path / "a.eaf", EAF[:-9])


def referring(*tiers):
    """`EAF` with these tiers of (id, parent, previous) put first. A label is its own id."""
    text = ""
    for n, notes in enumerate(tiers):
        text += f'<TIER TIER_ID="tier{n}">'
        for name, parent, previous in notes:
            link = f'PREVIOUS_ANNOTATION="{previous}"' if previous else ""
            text += f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}" ANNOTATION_REF="{parent}" '
            text += f"{link}><ANNOTATION_VALUE>{name}</ANNOTATION_VALUE></REF_ANNOTATION>"
            text += "</ANNOTATION>"
        text += "</TIER>"
    return EAF.replace("</TIME_ORDER>", "</TIME_ORDER>" + text)


def test_elan_subdivisions_share_their_parents_time_in_order(tmp_path):
    associated = [("gloss", "end", None)]
    nested = [("end", "third", "start"), ("start", "third", None)]
    shuffled = [("third", 1, "second"), ("first", 1, None), ("last", 1, "third")]
    shuffled += [("second", 1, "first"), ("alone", 2, None)]
    unlinked = [("former", 2, None), ("latter", 2, None)]
    labels = read(tmp_path / "a.eaf", referring(associated, nested, shuffled, unlinked))
    assert {label.text: (label.start, label.end) for label in labels} == {
        "well": (0.5, 1.5),
        "first": (0.5, 0.75),
        "second": (0.75, 1.0),
        "third": (1.0, 1.25),
        "last": (1.25, 1.5),
        "start": (1.0, 1.125),
        "end": (1.125, 1.25),
        "gloss": (1.125, 1.25),
        "Calm": (1.5, 2.5),
        "alone": (1.5, 2.5),
        "former": (1.5, 2.0),
        "latter": (2.0, 2.5),
    }


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ([("x", 1, "y"), ("y", 1, "x")], "x has no place"),
        ([("w", 1, None), ("x", 1, "w"), ("y", 1, "w")], "x has no place"),
        ([("x", 1, "gone")], "x has no place"),
        ([("x", "gone", None)], "x refers to none"),
        ([("x", "y", None), ("y", "x", None)], "x refers to none"),
    ],
)
def test_elan_references_that_lead_nowhere(tmp_path, notes, cause):
    with pytest.raises(InputError, match=rf"a\.eaf: damaged.*{cause}"):
        read(tmp_path / "a.eaf", referring(notes))


def test_observer_xt_in_each_form(tmp_path):
    text = "\n".join(";".join(f'"{cell}"'.replace(".", ",") for cell in row) for row in OBSERVER)
    assert read(tmp_path / "a.txt", text, "utf-16") == EXPECTED
    assert read(tmp_path / "a.csv", "\n".join(",".join(map(str, r)) for r in OBSERVER)) == EXPECTED
    book = pytest.importorskip("openpyxl").Workbook()
    for row in OBSERVER:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert pg.read_labels(tmp_path / "a.xlsx") == EXPECTED


@pytest.mark.parametrize("column", ["Status", "Behavior type"])
def test_boris_pairs_under_a_long_preamble(tmp_path, column):
    head = "variable\tvalue\n" * 300 + f"Time\tBehavior\t{column}\n"
    rows = ["1.5\tAU12\tSTART\n", "2\tAU45\tPOINT\n", "3.5\tAU12\tSTOP\n"]
    assert read(tmp_path / "a.tsv", head + "".join(rows)) == EXPECTED
    with pytest.raises(InputError, match="row 302: AU12 never stops"):
        read(tmp_path / "a.tsv", head + rows[0])


def test_the_real_exports(data):
    tabular = pg.read_labels(data / "annotations/boris-tabular.tsv")
    assert tabular[0][:4] == (3.3, 7.75, "s", "subject1")
    path = data / "annotations/boris-aggregated.tsv"
    aggregated = pg.read_labels(path)
    assert aggregated[0][:3] == (1.8, 8.125, "s") and aggregated[3][:3] == (32.825, 32.825, "p")
    assert len(select_labels(path, aggregated, "video_test_25fps_180s.mp4")) == 6
    with pytest.raises(InputError, match="0 observations of other"):
        select_labels(path, aggregated, "other.mp4")
    notes = pg.read_labels(data / "annotations/elan-3.0.eaf")
    first = {note.tier: note for note in reversed(notes)}
    assert len(first) == 6 and first["text"][:3] == (2, 5, "The quick brown fox 001")
    assert first["words-symsub"][:3] == (2, 2.6, "The")  # one of five words
    assert first["words-pos"][:3] == (2.6, 3.2, "adj")  # associated with the second
    assert all(note.start < note.end for note in notes)


def test_unit_codes():
    labels = [*EXPECTED, Label(0, 1, "6+12B"), Label(0, 9, "speech"), Label(0, 9, "2024")]
    codes = pg.unit_codes(labels, np.arange(5.0), 0, 4)
    expected = {"AU6": [1, 0, 0, 0], "AU12": [1, 0, 1, 1], "AU45": [0, 0, 1, 0]}
    np.testing.assert_equal(codes, {unit: [*values, np.nan] for unit, values in expected.items()})


def test_an_elan_file_is_frame_truth_by_the_tier_that_has_affects(tmp_path):
    (tmp_path / "a.eaf").write_text(EAF)
    rows = feature_rows(tmp_path, subjects=["01"])
    rows[0]["truth"] = "a.eaf"
    frames = evaluate(tmp_path, rows).metrics["frames"]
    assert frames["n"] == 30 and frames["confusion"]["affects"] == ["calm", "glad", "sad"]
    rows[0]["tier"] = "gaze"
    assert "one of: speech, mood" in evaluate(tmp_path, rows).errors[0]
