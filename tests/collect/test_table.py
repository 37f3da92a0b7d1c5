import pytest

from padma_gpu.collect.table import read_table, write_row
from padma_gpu.errors import InputError, OutputError
from padma_gpu.files import editing
from padma_gpu.files.editing import locked

ROW = {"path": "r/1.webm", "subject": "José", "affect": "", "stimulus": 'a;b,"c".mp4'}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,subject,affect,stimulus,notes\nold.mp4,01,fear,x,=A1\n", "utf-8"),
        (
            'Pilot\r\n\r\nNotes;Stimulus; Affect ;Subject;Path\r\n"a\nb";x;fear;01;old.mp4',
            "utf-8-sig",
        ),
        ("path\tsubject\taffect\tstimulus\r\nold.mp4\t01\tfear\tx\r\n", "utf-16"),
        ("path,subject,affect,stimulus\rold.mp4,01,fear,x\rtoo,many,cells,in,this\r", "utf-8"),
    ],
)
def test_a_row_is_added_and_no_byte_is_changed(tmp_path, text, encoding):
    (path := tmp_path / "study.csv").write_bytes(before := text.encode(encoding))
    path.chmod(0o600)
    write_row(path, ROW)
    assert path.read_bytes().startswith(before) and path.stat().st_mode & 0o777 == 0o600
    (_, old), (_, new) = read_table(path).rows
    assert old["subject"] == "01" and ROW.items() <= new.items()


def test_a_cell_is_changed_and_no_other_row(tmp_path):
    text = 'Pilot\r\n\r\npath;subject;affect;n\r\n"a";01;fear;"x\ny"\r\nb;01;{};=A1\r\n"c";02;fear'
    (path := tmp_path / "study.csv").write_bytes(text.format("fear").encode())
    write_row(path, {"affect": "joy"}, number=read_table(path).rows[1][0])
    assert path.read_bytes() == text.format("joy").encode()


def test_missing_headings_are_added(tmp_path):
    (path := tmp_path / "study.csv").write_text("Pilot\npath;subject;affect;notes\na;01;fear;=A1\n")
    write_row(path, ROW | {"stimulus": "s", "=Film": "@home"})
    assert path.read_text() == (
        "Pilot\npath;subject;affect;notes;stimulus;'=Film\na;01;fear;=A1\nr/1.webm;José;;;s;'@home\n"
    )


def test_an_empty_file_is_a_new_table(tmp_path):
    (path := tmp_path / "study.csv").write_text("\ufeff\n")
    write_row(path, ROW)
    assert path.read_text().startswith("path,subject,affect,stimulus,recorded\nr/1.webm,")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b'path,subject,affect\na,01,"fear\n', "a quote is never closed"),
        (b"path,subject,affect\na,Jos\xe9,fear\n", "not UTF-8"),
        (b"name,age\nana,30\n", "no column is named path"),
    ],
)
def test_a_table_that_cannot_take_a_row_is_left_alone(tmp_path, data, said):
    (path := tmp_path / "study.csv").write_bytes(data)
    with pytest.raises(InputError, match=f"study.csv: .*{said}"):
        write_row(path, ROW)
    assert path.read_bytes() == data and list(tmp_path.iterdir()) == [path]


def test_a_held_table_is_an_error_and_not_an_endless_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(editing, "_PATIENCE", 0)
    path = tmp_path / "study.csv"
    with locked(path), pytest.raises(OutputError, match="another padma collect"), locked(path):
        pass
