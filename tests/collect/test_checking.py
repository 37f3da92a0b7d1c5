"""Recordings with a camera's faults, and real faces that must pass."""

import io
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from padma_gpu.collect.checking import Checker
from padma_gpu.face.cpu.engine import CpuEngine
from tests.support.videos import encode, pictures_of, resized, scene


@pytest.fixture(scope="module")
def checker():
    with closing(CpuEngine(1)) as engine:
        yield Checker(engine)


def jpeg(picture):
    Image.fromarray(np.uint8(picture)).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def test_each_problem_of_the_preview_is_named(checker, pictures):
    face = pictures[0]
    cases = {
        "": face,
        "dark": face * 0.07,
        "no face": np.full_like(face, 120),
        "edge": face[:, :185],
        "small": scene((1280, 720), (resized(face, 160, 120), 560, 300)),
    }
    assert [checker.preview(jpeg(each)).problem for each in cases.values()] == list(cases)
    assert checker.preview(jpeg(np.hstack([face, face]))) == ("", 2)


def test_a_recording_is_judged_by_how_much_is_lost(checker, pictures, tmp_path):
    def judged(shown, times=None):
        times = np.arange(len(shown)) / 10 if times is None else times
        path = encode(tmp_path / "a.mp4", shown, times=times)
        return checker.recording(path, 6) or ("", 0)

    good = (pictures + pictures[::-1])[:60]
    empty = [np.full_like(good[0], 90 + n) for n in range(60)]
    assert judged(good) == judged(good[:55] + empty[:5]) == ("", 0)
    half = pytest.approx(0.5, abs=0.1)
    assert judged(good[:30] + empty[:30]) == ("no face", half)
    assert judged([np.zeros_like(good[0])] * 60) == ("dark", 1)
    assert judged(good[:30] + good[29:30] * 30) == ("stalled", half)
    assert judged(good[:30]) == ("stalled", half)  # the frames stopped
    assert judged(good[:30], np.r_[0:15, 45:60] / 10) == ("stalled", half)
    assert judged(good[:1] * 60) == ("stalled", 1)


def test_real_faces_pass(checker, data):
    """Some of the acted clips begin with black frames, which is rightly a fault."""
    for path in sorted(data.glob("portraits/**/*.jpg"))[::8]:
        assert checker.preview(path.read_bytes()).problem == "", path
    for path in sorted(data.glob("acted-emotions/videos/*"))[::24]:
        assert checker.recording(path, 0) is None or pictures_of(path)[0].mean() < 5, path
