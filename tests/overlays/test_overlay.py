"""Overlays of synthetic clips, decoded again and compared with what went in."""

import shutil
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.features.alignment import TEMPLATE
from padma_gpu.overlays import drawing
from padma_gpu.overlays.drawing import directions
from padma_gpu.video.encoding import Look
from tests.support.studies import expression, feature_rows, write_table
from tests.support.videos import encode, pictures_of, resized, scene

BARS = np.repeat(
    np.uint8([[(220, 40, 40), (40, 200, 60)], [(30, 60, 210), (235, 235, 235)]]), 120, 0
).repeat(160, 1)
"""320×240, with another colour in each quarter, and no face."""
QUARTERS = np.s_[90:160:60, 80:300:160]
YELLOW = (240, 228, 66)


def times_of(path):
    with av.open(path) as container:
        return np.array([frame.time for frame in container.decode(video=0)])


def dots(picture, points):
    """The share of `points` that have a landmark's colour."""
    x, y = points[:, :2].round().astype(int).T
    return (abs(picture[y, x] - np.array(YELLOW)).max(1) < 75).mean()


def save_track(path, features, size=None):
    """A track of the template's face, wherever `features` are not NaN."""
    gone, frames = 0 * features[:, :1], np.arange(len(features))
    landmarks = TEMPLATE * 90 + np.float32([200, 120, 0]) + gone[..., None]
    metadata = {"landmarker": "mesh"} | dict(zip(("width", "height"), size or (), strict=False))
    arrays = 1 + gone[:, 0], landmarks, gone.repeat(3, 1), features
    pg.Track(frames, frames / 30, *arrays, metadata).save(path)
    return path


@pytest.fixture
def headings(monkeypatch):
    """The title and the bars of each heading that is drawn."""
    seen, draw = [], drawing.Painter._heading

    def heading(self, planes, title, colour, bars):
        seen.append((title, dict(bars)))
        draw(self, planes, title, colour, bars)

    monkeypatch.setattr(drawing.Painter, "_heading", heading)
    return seen


def test_landmarks_lie_on_the_face_at_true_times(tmp_path, pictures, padma, headings):
    times = 7 + np.cumsum(np.random.default_rng(0).integers(15, 90, 24)) / 1000
    large = [resized(picture, 960, 720) for picture in [*pictures[:20], *[BARS] * 4]]
    options = {"options": {"deadline": "realtime", "cpu-used": "8"}, "muxing": {"live": "1"}}
    path = encode(tmp_path / "a.webm", large, "libvpx", times=times, **options)
    padma("overlay", path, "-o", tmp_path / "out")
    assert "1 reused" in padma("overlay", path, "-o", tmp_path / "out/b.mp4", "--max-size", 720)
    (stored,) = (tmp_path / "out/tracks").glob("[!.]*")  # and so no appearance
    points = pg.Track.load(stored).landmarks[10]
    for name, zoom in (("a.webm.overlay.mp4", 1), ("b.mp4", 0.75)):
        np.testing.assert_allclose(times_of(tmp_path / "out" / name), times - times[0], atol=2e-5)
        picture = pictures_of(tmp_path / "out" / name)[10]
        assert picture.shape == (720 * zoom, 960 * zoom, 3)
        assert dots(picture, points * zoom) > 0.7 > 0.3 > dots(picture, points * zoom + 6)
    assert headings == [("no face", {})] * 8


def test_every_kind_of_picture_comes_out_upright_in_its_colours(tmp_path):
    folder = tmp_path / "in"
    (folder / "frames").mkdir(parents=True)
    for turns in (1, 2, 3):
        stored = np.rot90(BARS, -turns)
        stored = resized(stored, stored.shape[1] * 3 // 4, stored.shape[0])
        encode(folder / f"{turns}.mp4", [stored] * 2, rotation=90 * turns, aspect=Fraction(4, 3))
    encode(folder / "mirror.mp4", [BARS[:, ::-1]] * 2, rotation=0, mirror=True)
    encode(folder / "full.mp4", [BARS] * 2, colour=(1, 2))
    encode(folder / "ten-bit.mkv", [BARS] * 2, "ffv1", "yuv420p10le", options={}, colour=(1, 1))
    encode(folder / "mjpeg.avi", [BARS] * 2, "mjpeg", "yuvj422p", options={})
    encode(folder / "rgb.mov", [BARS] * 2, "png", "rgb24", options={})
    encode(folder / "odd.mkv", [resized(BARS, 321, 241)] * 2, "ffv1", options={})
    first = encode(tmp_path / "1.ts", [BARS] * 3)
    second = encode(tmp_path / "2.ts", [resized(BARS, 480, 480)] * 3, colour=(1, 1))
    (folder / "resized.ts").write_bytes(first.read_bytes() + second.read_bytes())
    for n in range(3):
        Image.fromarray(BARS).save(folder / f"frames/{n}.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(BARS)).save(photo := tmp_path / "a.jpg", exif=exif, quality=95)
    result = pg.overlay([folder, photo], tmp_path / "out", fps=10)
    assert all("resized.ts" in each for each in result.errors)  # its join counts as damage
    assert len(result.written) == 12
    for outcome, path in zip(result.inputs.itertuples(), result.written, strict=True):
        with av.open(path) as container:
            codec = container.streams.video[0].codec_context
            assert (codec.name, codec.pix_fmt, codec.color_range) == ("h264", "yuv420p", 1)
        shown = pictures_of(path)
        assert len(shown) == outcome.frames and shown[-1].shape == BARS.shape, path
        assert abs(shown[-1][QUARTERS] - BARS[QUARTERS].astype(int)).max() <= 6, path
    assert pictures_of(tmp_path / "out/resized.ts.overlay.mp4")[-1][120, 10].max() < 8
    np.testing.assert_allclose(times_of(tmp_path / "out/frames.overlay.mp4"), [0, 0.1, 0.2])


def with_beep(path, codec, rate, layout, start=0.0, lead=0.0, gap=False):
    """A second of picture from `start`, and sound from `lead` before it that beeps at 0.7 s."""
    with av.open(str(path), "w") as out:
        video = out.add_stream("libx264", 10, {"preset": "ultrafast"}, width=64, height=48)
        sound = out.add_stream(codec, rate, layout=layout)
        for n in range(10):
            frame = av.VideoFrame.from_ndarray(BARS, "rgb24")
            frame.pts, frame.time_base = round(start * 10) + n, Fraction(1, 10)
            out.mux(video.encode(frame))
        out.mux(video.encode())
        for n in range(round(-lead * 10), 10):
            wave = np.float32(np.sin(np.arange(rate // 10) * 5000 / rate) * 0.5 * (n == 7))
            waves = np.tile(wave, (sound.layout.nb_channels, 1))
            frame = av.AudioFrame.from_ndarray(waves, "fltp", layout)
            frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
            frame.pts = round((start + n / 10) * rate)
            if not (gap and n in (3, 4)):
                out.mux(sound.encode(frame))
        out.mux(sound.encode())
    return path


def beeps(path):
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    loud = np.flatnonzero(abs(np.concatenate([f.to_ndarray()[0] for f in frames])) > 0.2)
    return frames[0].time + loud[np.diff(loud, prepend=-1e9) > 4000] / frames[0].rate


def test_sound_keeps_its_place(tmp_path):
    paths = [
        with_beep(tmp_path / "plain.mp4", "aac", 44100, "stereo"),
        with_beep(tmp_path / "early.mkv", "libopus", 48000, "mono", start=3, lead=0.4),
        with_beep(tmp_path / "late.mkv", "flac", 48000, "5.1", lead=-0.3),
        with_beep(tmp_path / "gap.mkv", "pcm_s16le", 8000, "mono", gap=True),
    ]
    once = with_beep(tmp_path / "once.ts", "aac", 48000, "stereo", start=2)
    (joined := tmp_path / "joined.ts").write_bytes(once.read_bytes() * 8)  # timestamps restart
    result = pg.overlay([*paths, joined], tmp_path / "out")
    assert not any("its sound" in each for each in result.warnings)
    for path in result.written[:4]:
        np.testing.assert_allclose(beeps(path), [0.7], atol=0.01, err_msg=path.name)
    np.testing.assert_allclose(beeps(result.written[4]), 0.7 + np.arange(8), atol=0.035)


def test_without_the_picture_nothing_of_the_recording_is_left(tmp_path, padma):
    path = with_beep(tmp_path / "a.mp4", "aac", 44100, "stereo")
    padma("overlay", path, "-o", out := tmp_path / "shared/a.mp4", "--no-picture")
    with av.open(out) as container:
        assert not container.streams.audio and container.duration == 1_000_000
    assert np.ptp(np.array(pictures_of(out))[:, 34:], axis=(0, 1, 2)).max() < 12
    assert sorted(each.name for each in out.parent.glob("[!.]*")) == ["a.mp4", "tracks"]


def test_tracks_are_drawn_in_place_or_centred_and_need_no_torch(tmp_path):
    features = np.zeros((3, 20), np.float32)
    sized = save_track(tmp_path / "sized.parquet", features, (400, 300))
    bare = save_track(tmp_path / "bare.parquet", features)
    code = "import sys, padma_gpu as pg; pg.overlay(sys.argv[2:], sys.argv[1], device='cpu'); "
    code += "assert not {'torch', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path, sized, bare], check=True)
    picture = pictures_of(tmp_path / "sized.parquet.overlay.mp4")[0]
    x, y = pg.Track.load(sized).landmarks[0, :, :2].round().astype(int).T
    assert picture.shape == (300, 400, 3) and picture[y, x].max(1).min() > 110
    rows, columns = np.nonzero(
        pictures_of(tmp_path / "bare.parquet.overlay.mp4")[0][:440, :, 1] > 150
    )
    assert np.ptp(rows) > 300 and abs(columns.min() + columns.max() - 640) < 6


def test_the_axes_turn_with_the_head():
    turns = Rotation.from_euler("zyx", np.random.default_rng(0).uniform(-1, 1, (9, 3))).as_matrix()
    _, pose = pg.measure(TEMPLATE @ turns.mT)
    assert TEMPLATE[30, 2] < TEMPLATE[0, 2] and TEMPLATE[27, 1] < TEMPLATE[8, 1]
    wanted = (np.diag([1, -1, -1]) @ turns.mT)[..., :2]  # so ahead is -z, and up is -y
    np.testing.assert_allclose(directions.head_axes(pose), wanted, atol=1e-4)


@pytest.mark.parametrize("method", ["fused", "amil"])
def test_the_affect_is_that_of_predict(tmp_path, headings, method):
    names = ("<b>é</b>", "嬉しい", "x" * 90)
    rows = feature_rows(tmp_path, subjects=("01",), affects=names)
    pg.fit(write_table(tmp_path / "fit.csv", rows), tmp_path / "models", method=method)
    rng = np.random.default_rng(1)
    parts = [expression(n, rng, 30, 1) for n in range(3)]
    save_track(tmp_path / "new.parquet", np.vstack([*parts, np.nan * parts[0][:5]]), (160, 120))
    spans = [{"start": 0.5, "end": 2}, {"start": 2, "end": ""}]
    rows = [{"path": "new.parquet", "subject": "01", **span} for span in spans]
    study = write_table(tmp_path / "study.csv", rows)
    assert not pg.overlay(study, tmp_path / "out", tmp_path / "models").errors
    titles = dict(
        zip(
            names,
            (names[0], drawing.legible(names[1]) or "affect 3", "x" * 29 + "..."),
            strict=True,
        )
    )
    wanted = np.array(["at rest"] * 90 + ["no face"] * 5, object)
    for each in pg.predict(tmp_path / "models", study, tmp_path / "out").episodes.to_dict(
        "records"
    ):
        wanted[round(each["start"] * 30) : round(each["end"] * 30)] = titles[each["affect"]]
    assert [title for title, _ in headings] == wanted[15:].tolist()
    assert len(set(wanted)) >= 4 and ("at rest" in wanted or method == "amil")
    if method == "fused":
        shown = [[bars["probability"], bars["intensity"]] for _, bars in headings if bars]
        frames = pd.read_csv(tmp_path / "out/new.parquet.frames.csv")
        frames = frames[np.isin(wanted[15:], list(titles.values()))]
        wanted = np.column_stack([frames.filter(like="score_").max(axis=1), frames["intensity"]])
        np.testing.assert_allclose(shown, wanted, atol=1e-5)
    else:
        assert not any(bars for _, bars in headings)


def test_a_face_with_no_affect_is_at_rest(headings):
    planes = np.zeros((120, 160), np.uint8), *np.zeros((2, 60, 80), np.uint8)
    points = TEMPLATE[None, :, :2] * np.float32([40, 4e3, 1e30])[:, None, None]  # also far outside
    said = drawing.Affects(["glad"], np.array([-1, 0, -2]), np.full((3, 2), np.nan))
    painter = drawing.Painter(Look(160, 120), points, np.zeros((3, 3)), said)
    for n in range(3):
        painter.draw(planes, n)
    assert headings == [("at rest", {}), ("glad", {})]


def test_bars_grow_with_strengths_and_lines_follow_gaze():
    points = (TEMPLATE[:, :2] * 120 + (420, 200)).astype("f4")[None].repeat(4, 0)
    measures = {"smile": np.array([0, 0.5, 1, np.nan]), "gaze_pitch": np.array([0, 0, 40, 0])}
    measures["gaze_yaw"] = np.array([np.nan, 40, 0, np.nan])
    painter = drawing.Painter(Look(640, 480), points, np.zeros((4, 3)), None, measures)
    pictures = []
    for n in range(4):
        planes = np.zeros((480, 640), np.uint8), *np.zeros((2, 240, 320), np.uint8)
        painter.draw(planes, n)
        pictures.append(planes[0].astype(int))
    half, whole = (np.nonzero((pictures[n] - pictures[0])[:, :200] > 50)[1] for n in (1, 2))
    assert np.ptp(whole) == pytest.approx(2 * np.ptp(half), abs=3) and np.ptp(half) > 10
    assert pictures[0][380:440, :200].any() and not pictures[3][380:440, :200].any()
    eyes = points[0, 36:48].mean(0)
    for n, direction in ((1, (-1, 0)), (2, (0, 1))):  # the picture's left, and down
        ys, xs = np.nonzero((pictures[n] - pictures[0])[:, 200:] > 50)
        shift = np.array([xs.mean() + 200, ys.mean()]) - eyes
        assert shift @ direction > 0.9 * np.linalg.norm(shift) > 20


def test_each_face_of_a_study_gets_its_video(tmp_path, pictures):
    large = [resized(picture, 640, 480) for picture in pictures[:4]]
    encode(tmp_path / "two.mp4", [scene((1280, 480), (p, 0, 0), (p, 640, 0)) for p in large])
    rows = [{"path": "two.mp4", "face": face} for face in ("left", "right")]
    result = pg.overlay(write_table(tmp_path / "study.csv", rows), tmp_path / "out")
    assert [path.name for path in result.written] == [
        f"two.mp4.{face}.overlay.mp4" for face in ("left", "right")
    ]
    points = [pg.Track.load(track).landmarks[0] for track in result.inputs.track]
    for own, path in enumerate(result.written):
        picture = pictures_of(path)[0]
        assert dots(picture, points[own]) > 0.5 > 0.2 > dots(picture, points[1 - own])


def test_bad_requests_and_bad_inputs(tmp_path, padma):
    good = encode(tmp_path / "a.mp4", [BARS] * 2)
    before, copy = good.read_bytes(), shutil.copy(good, tmp_path / "a.mp4.overlay.mp4")
    for inputs, out, cause in (
        ([good], good, "would replace this input"),
        ([good, copy], tmp_path, "would replace this input"),
        ([good, copy], tmp_path / "b.mp4", "give a folder"),
        ([good], tmp_path / "b.avi", "is an MP4"),
    ):
        with pytest.raises(InputError, match=cause):
            pg.overlay(inputs, out)
    assert good.read_bytes() == copy.read_bytes() == before
    assert "max_size" in padma("overlay", good, "-o", tmp_path, "--max-size", 3, status=2)
    (tmp_path / "bad.mp4").write_text("not a video")
    (tmp_path / "out/a.mp4.overlay.mp4").mkdir(parents=True)
    said = padma("overlay", tmp_path / "bad.mp4", good, copy, "-o", tmp_path / "out", status=1)
    assert "bad.mp4: not a video" in said and "a.mp4.overlay.mp4: cannot be written" in said
    assert "Wrote" in said and not list(tmp_path.rglob("*.part"))


def test_an_overlay_is_no_recording_whatever_its_name(tmp_path):
    (videos := tmp_path / "videos").mkdir()
    pg.overlay(encode(videos / "a.mp4", [BARS] * 3), videos / "seen.mp4", tracks=tmp_path / "t")
    shutil.copy(videos / "seen.mp4", videos / "copy.MP4")
    found = pg.extract_all(videos, tmp_path / "t").inputs
    assert list(found.path) == [str(videos / "a.mp4")]
    (named,) = pg.extract_all(videos / "seen.mp4", tmp_path / "t").inputs.itertuples()
    assert (named.frames, named.status) == (3, "no face")


def test_an_interrupted_video_leaves_no_file(tmp_path):
    def interrupt(stage, share, frames):
        if frames:
            raise KeyboardInterrupt

    path = save_track(tmp_path / "a.parquet", np.zeros((20_000, 20), np.float32))
    with pytest.raises(KeyboardInterrupt):
        pg.overlay(path, tmp_path / "out", progress=interrupt)
    assert [each.name for each in (tmp_path / "out").glob("[!.]*")] == ["inputs.csv"]
    assert not list(tmp_path.glob("out/**/*.mp4"))
