import datetime

import pytest

from padma_gpu.errors import InputError
from padma_gpu.files import sheets
from padma_gpu.files.study import read_study

CLEAN = """path,subject,affect,start,end
v/a.mp4,01,glad,1.5,62
v/b.mp4,01,None,,
v/c.mp4,02,glad,0,3600.5
"""
FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".5", ",5"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "case and spaces": CLEAN.replace("path,subject", " Path , SUBJECT").replace(
        "02,glad", "02, GLAD "
    ),
    "title and blank rows": "My study, spring\n\n" + CLEAN.replace("\nv/b", "\n,,,,\n\nv/b"),
    "backslashes": CLEAN.replace("/", "\\"),
    "clock times": CLEAN.replace("1.5,62", "0:01.5,1:02").replace("3600.5", "1:00:00.5"),
    "short rows": CLEAN.replace("None,,", "None"),
}


def read(tmp_path, text, **options):
    (tmp_path / "study.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_study(tmp_path / "study.csv", **options)


def meaning(study):
    assert not study.errors
    return [
        (row.source.path, row.subject, row.affects, row.start, row.end) for row in study.value.rows
    ]


def expected(folder):
    return [
        (folder / "v/a.mp4", "01", ("glad",), 1.5, 62),
        (folder / "v/b.mp4", "01", ("None",), None, None),
        (folder / "v/c.mp4", "02", ("glad",), 0, 3600.5),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_people_save_them(tmp_path, form):
    assert meaning(read(tmp_path, FORMS[form])) == expected(tmp_path)


def test_a_workbook_with_time_cells_and_padded_numbers(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet()
    sheet.append(["Path", "Subject", "Affect", "Start", "End"])
    sheet.append(["v/a.mp4", 1, "glad", 1.5, datetime.time(0, 1, 2)])
    sheet.append(["v/b.mp4", "01", "None"])
    sheet.append(["v/c.mp4", "02", "glad", 0, datetime.timedelta(seconds=3600.5)])
    sheet["B2"].number_format = "00"
    book.save(tmp_path / "study.xlsx")
    assert meaning(read_study(tmp_path / "study.xlsx")) == expected(tmp_path)


def test_bad_rows_are_reported_together_and_cost_no_other(tmp_path):
    rows = ["a,1,x,5,2", "b,,x,,", "c,1,x,soon,", "d,1,x,0,5", "d,1,y,4,9", "e,1,x,,", "./e,1,x,,"]
    study = read(
        tmp_path, "\n".join(["path,subject,affect,start,end", *rows, "f,1,x,1,5,2,5", "d,1,x,5,6"])
    )
    assert [row.number for row in study.value.rows] == [5, 7, 10]
    causes = {2: "not after", 3: "subject is blank", 4: "not a time", 6: "overlaps row 5"}
    for number, cause in (causes | {8: "repeats row 7", 9: "more cells"}).items():
        assert any(f"study.csv, row {number}: " in text and cause in text for text in study.errors)


def test_a_comma_that_could_mean_two_things(tmp_path):
    assert "thousands or a decimal" in read(tmp_path, CLEAN.replace("3600.5", '"3,600"')).errors[0]
    assert (
        read(tmp_path, CLEAN.replace(",", ";").replace("3600.5", "3,600")).value.rows[2].end == 3.6
    )


def test_overlaps_are_allowed_where_they_cannot_leak(tmp_path):
    rows = ["a,1,x,g,", "a,1,y,g,", "a,1,,,", "b,1,x,,left", "b,2,x,,Right"]
    assert len(meaning(read(tmp_path, "\n".join(["path,subject,affect,group,face", *rows])))) == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,person,affect\na,1,x\n", "no column is named subject; the header has path, person"),
        ("", "no column is named path"),
        ("path,subject,affect\n", "no rows"),
        ("path,subject,affect,Affect\n", "more than one column"),
        ("path,subject,affect\na,é,x\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_unusable_tables_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"study.csv: .*{cause}"):
        read(tmp_path, content)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="at most 2 rows"):
        read(tmp_path, CLEAN)
    with (tmp_path / "study.csv").open("wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(InputError, match="at most 256 MB"):
        read_study(tmp_path / "study.csv")


def test_a_time_cell_that_shows_no_seconds_is_not_taken_for_hours(tmp_path):
    """Excel stores a typed 1:30 as half past one, in the format h:mm."""
    import openpyxl

    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["path", "start", "end", "arrived"])
    for name in ("a.mp4", "b.mp4"):
        sheet.append([name, datetime.time(0), datetime.time(1, 30), datetime.time(9, 15)])
    for place in ("B2", "C2", "B3", "D3"):
        sheet[place].number_format = "h:mm"
    book.save(path := tmp_path / "study.xlsx")
    study = read_study(path, labelled=False)
    assert "row 2: end is a time that the spreadsheet took for hours" in study.errors[0]
    assert [(row.span, row.extra) for row in study.value.rows] == [
        ((0, 5400), {"arrived": "09:15:00"})
    ]
