"""What Windows and macOS do differently, acted out."""

import os
from pathlib import Path

import pytest

from padma_gpu.errors import InputError, OutputError
from padma_gpu.files import atomic
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin


def hold_open(monkeypatch, name, attempts):
    replace, left = Path.replace, iter(range(attempts, -99, -1))

    def refusing(source, target):
        if target.name == name and next(left) > 0:
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(atomic.time, "sleep", lambda seconds: None)


def test_a_file_that_is_open_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    hold_open(monkeypatch, "a.csv", attempts=3)
    with OutputFolder(tmp_path, print) as folder:
        assert folder.write("a.csv", b"new", Origin()).read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, monkeypatch):
    with OutputFolder(tmp_path, print) as folder:
        folder.write("a.csv", b"old", Origin())
        hold_open(monkeypatch, "a.csv", attempts=99)
        with pytest.raises(OutputError, match=r"a\.csv: cannot be written.*close it there"):
            folder.write("a.csv", b"new", Origin())
    assert (tmp_path / "a.csv").read_bytes() == b"old"


def test_an_input_is_safe_under_another_spelling_of_its_name(tmp_path):
    (study := tmp_path / "Segments.csv").touch()
    folder = OutputFolder(tmp_path, print)
    if not (tmp_path / "segments.csv").exists():  # here, case tells files apart
        folder.prepare(["segments.csv"], [os.path.realpath(study)])
        os.link(study, tmp_path / "segments.csv")
    with pytest.raises(InputError, match="would replace this input"):
        folder.prepare(["segments.csv"], [os.path.realpath(study)])
