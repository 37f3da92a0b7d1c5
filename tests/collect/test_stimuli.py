import socket
import subprocess
import sys

import pytest

from padma_gpu.collect.stimuli import AFFECTS, Stimulus, choices, read_stimuli, shuffled
from tests.collect.conftest import film


def test_a_folder_is_in_natural_order_without_what_is_not_a_clip(stimuli):
    (stimuli / "notes.txt").write_text("x")
    (stimuli / "poster.png").write_text("x")
    (stimuli / "broken.mp4").write_text("x" * 100)
    film(stimuli / "old/a.avi", codec="mpeg4")
    film(stimuli / "recordings/ana/ana-01.webm")
    found = (result := read_stimuli(stimuli, stimuli / "recordings")).value
    assert [s.name for s in found] == ["clip1.webm", "clip2.webm", "clip10.webm", "old/a.avi"]
    (error,), (warning,) = sorted(result.errors), result.warnings
    assert "broken.mp4: not a video" in error and "a.avi: a browser may not play" in warning


def test_a_table_keeps_its_order_and_its_columns_mean_nothing_to_the_study(stimuli, out):
    (path := stimuli.parent / "list.csv").write_text(
        "path,Film,affect,group,start,stimulus_group\nclips\\clip2.webm,B,fear,g,soon,h\n"
        "gone.mp4,C\n,D\nclips,E\nclips/clip1.webm,A\n"
    )
    first, second = (result := read_stimuli(path, out)).value
    assert (first.name, second.name) == ("clips/clip2.webm", "clips/clip1.webm")
    assert first.extra == {
        "Film": "B",
        "stimulus_affect": "fear",
        "stimulus_stimulus_group": "g",
        "stimulus_start": "soon",
        "stimulus_group": "h",
    }
    causes = ["no such file", "path is blank", "a folder, not a clip"]
    for number, (error, cause) in enumerate(zip(sorted(result.errors), causes, strict=True), 3):
        assert f"list.csv, row {number}" in error and cause in error
    assert "played whole" in result.warnings[0]


def test_a_shuffled_order_is_the_subjects_own_and_survives_a_new_clip(tmp_path):
    clips = [Stimulus(tmp_path, f"{n % 12}.mp4", {}, n // 12) for n in range(14)]

    def order(clips, subject, seed=0):
        return [(s.name, s.repeat) for s in shuffled(clips, subject, seed)]

    own = order(clips, "ana")
    assert sorted(own) == sorted((s.name, s.repeat) for s in clips)
    assert own == order(clips[::-1], "ana")
    assert own != order(clips, "ben") and own != order(clips, "ana", 1)
    assert own.index(("0.mp4", 0)) < own.index(("0.mp4", 1))
    more = order([*clips, Stimulus(tmp_path, "new.mp4", {})], "ana")
    assert [each for each in more if each[0] != "new.mp4"] == own


def test_neutral_and_none_are_always_offered_once_and_last():
    assert list(choices(AFFECTS)) == [*AFFECTS, "neutral", "none of these"]
    assert list(choices("Neutral, awe,,AWE, mild  joy,none of these").items()) == [
        ("awe", "awe"),
        ("mild joy", "mild joy"),
        ("neutral", "neutral"),
        ("none of these", ""),
    ]


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--subject", " ", "not blank"),
        ("--subject", "a\nb", "cannot be shown"),
        ("--affects", "neutral", "at least one"),
        ("--affects", "a+b,c", "read as two"),
        ("--port", 70000, "from 0 to 65535"),
        ("--max-mb", 0, "at least 1"),
        ("--consent", "nowhere.txt", "nowhere.txt: cannot be read"),
    ],
)
def test_a_bad_setting_is_one_line(padma, stimuli, out, option, value, said):
    output = padma("collect", stimuli, "-o", out, "--subject", "ana", option, value, status=2)
    assert said in output and len(output.splitlines()) == 1 and not out.exists()


def test_what_keeps_the_server_from_starting_is_named(padma, stimuli, out, tmp_path):
    def refusal(source, *more):
        return padma("collect", source, "-o", out, "--subject", "ana", *more, status=2)

    assert "gone: no such file or folder" in refusal(tmp_path / "gone")
    (tmp_path / "empty").mkdir()
    assert "empty: there is no clip to show" in refusal(tmp_path / "empty")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "it is in use" in refusal(stimuli, "--port", taken.getsockname()[1])
    (out / "study.csv").write_text("path\n../clips/clip1.webm\n")
    assert "would replace this input" in refusal(out / "study.csv")
    assert "study.csv: no column is named subject, affect" in refusal(stimuli)


def test_help_imports_no_server():
    command = [sys.executable, "-X", "importtime", "-m", "padma_gpu", "collect", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--subject" in result.stdout
    assert "aiohttp" not in result.stderr and "numpy" not in result.stderr
