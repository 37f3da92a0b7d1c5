"""Awkward files, each made here from one clip, give that clip's landmarks."""

import os
import struct
import wave
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.options import installed
from padma_gpu.video.pyav import Clock
from tests.support.videos import encode, error, resized

B_FRAMES = {"crf": "14", "bf": "3"}
RECIPES = {
    "b-frames.ts": {"options": B_FRAMES},
    "b-frames.avi": {"options": B_FRAMES},
    "b-frames.mkv": {"options": B_FRAMES},
    "raw.h264": {"options": B_FRAMES},
    "browser.webm": {
        "codec": "libvpx",
        "options": {"deadline": "realtime"},
        "muxing": {"live": "1"},
    },
    "fragmented.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "av1.mkv": {"codec": "libsvtav1", "options": {"crf": "12", "preset": "11"}},
    "old.wmv": {"codec": "wmv2", "options": {}},
    "old.flv": {"codec": "flv", "options": {}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj422p", "options": {}},
    "ten-bit.mov": {
        "codec": "libx265",
        "pixels": "yuv420p10le",
        "options": {"crf": "12", "preset": "ultrafast", "x265-params": "log-level=none"},
    },
    "rgb.mov": {"codec": "png", "pixels": "rgb24", "options": {}},
    "interlaced.mp4": {"options": {"crf": "14", "flags": "+ildct+ilme"}},
    "full-range.mp4": {"colour": (1, 2)},
}
needs_decord = pytest.mark.skipif(not installed("decord"), reason="needs decord")
DECODERS = ["pyav", pytest.param("decord", marks=[needs_decord, pytest.mark.optional])]


def assert_like(track, plain, tolerance=0.012):
    assert len(track) == len(plain) and track.found.all()
    assert not track.metadata["partial"]
    assert error(track.landmarks, plain.landmarks).mean() < tolerance


@pytest.mark.parametrize("name", RECIPES)
def test_containers_and_codecs(tmp_path, pictures, plain, name):
    track = pg.extract(encode(tmp_path / name, pictures, **RECIPES[name]))
    assert_like(track, plain)
    np.testing.assert_allclose(track.time, np.arange(40) / 30, atol=1e-3)


def test_grey_and_odd_sizes(tmp_path, pictures, plain):
    odd = [picture[:239, :317] for picture in pictures]
    assert_like(pg.extract(encode(tmp_path / "odd.mkv", odd, "ffv1", options={})), plain)
    assert_like(
        pg.extract(encode(tmp_path / "grey.mkv", odd, "ffv1", "gray", options={})), plain, 0.03
    )


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_tag(tmp_path, pictures, plain, turns, decoder):
    stored = [np.rot90(picture, -turns) for picture in pictures]
    track = pg.extract(encode(tmp_path / "phone.mp4", stored, rotation=90 * turns), decoder=decoder)
    assert (track.metadata["width"], track.metadata["height"]) == (320, 240)
    assert_like(track, plain)


def test_mirror_tag(tmp_path, pictures, plain):
    stored = [picture[:, ::-1] for picture in pictures]
    assert_like(pg.extract(encode(tmp_path / "a.mp4", stored, rotation=0, mirror=True)), plain)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("turns", [0, 1])
def test_non_square_pixels(tmp_path, pictures, plain, turns, decoder):
    stored = [np.rot90(picture, -turns) for picture in pictures]
    stored = [resized(picture, picture.shape[1] * 3 // 4, picture.shape[0]) for picture in stored]
    path = encode(tmp_path / "a.mp4", stored, aspect=Fraction(4, 3), rotation=90 * turns)
    assert_like(pg.extract(path, decoder=decoder), plain)


@pytest.mark.parametrize("decoder", DECODERS)
def test_variable_rate_and_late_start(tmp_path, pictures, decoder):
    times = 7 + np.cumsum(np.random.default_rng(0).integers(15, 90, 40)) / 1000
    track = pg.extract(encode(tmp_path / "a.mkv", pictures, times=times), decoder=decoder)
    np.testing.assert_allclose(track.time, times - times[0], atol=1e-6)
    assert not track.metadata["partial"]


def test_resolution_changes_mid_stream(tmp_path, pictures, plain):
    first = encode(tmp_path / "1.ts", pictures[:20])
    second = encode(tmp_path / "2.ts", [resized(picture, 640, 480) for picture in pictures[20:]])
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    track = pg.extract(tmp_path / "both.ts")
    assert error(track.landmarks, plain.landmarks).max() < 0.03
    assert (np.diff(track.time) > 0).all()


@pytest.mark.parametrize("count", [0, 7, 4000])
def test_a_header_with_the_wrong_frame_count(tmp_path, pictures, plain, count):
    path = encode(tmp_path / "a.avi", pictures)
    content = bytearray(path.read_bytes())
    for chunk, offset in ((b"avih", 24), (b"strh", 40)):
        struct.pack_into("<I", content, content.index(chunk) + offset, count)
    path.write_bytes(content)
    track = pg.extract(path)
    assert len(track) == 40 and error(track.landmarks, plain.landmarks).mean() < 0.012


def test_metadata_and_names_that_are_not_utf_8(tmp_path, clip, plain, padma):
    path = tmp_path / os.fsdecode(b"caf\xe9 %d?.mp4")
    path.write_bytes(clip.read_bytes().replace(b"Synthetic", b"Synth\xe9tic"))
    assert_like(pg.extract(path)[:40], plain)
    padma("extract", path, "-o", tmp_path / "out")


def test_true_interlacing(tmp_path, pictures, plain):
    """Each frame's odd lines are from half a frame later."""
    woven = np.array(pictures)
    woven[:-1, 1::2] = woven[:-1, 1::2] // 2 + woven[1:, 1::2] // 2
    assert_like(pg.extract(encode(tmp_path / "a.ts", woven, **RECIPES["interlaced.mp4"])), plain)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_damage_in_the_middle_costs_only_the_frames_there(tmp_path, pictures, name):
    path = encode(tmp_path / name, pictures * 2, options={"crf": "14", "g": "10"})
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 6000] = bytes(6000)
    path.write_bytes(content)
    for workers in (1, 2):
        track = pg.extract(path, workers=workers)
        assert track.metadata["partial"] and len(track) >= 65
        assert track.time[-1] == pytest.approx(79 / 30, abs=1e-3)


def test_pictures_past_the_limit_are_refused(tmp_path):
    Image.new("1", (17000, 20)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="16 to 16384 pixels"):
        pg.extract(tmp_path / "a.png")


def test_clock_bridges_missing_stamps_and_resets():
    clock = Clock(10)
    times = [clock.tick(stamp) for stamp in (5.0, 5.1, None, 5.5, 0.0, 0.3)]
    np.testing.assert_allclose(times, [0, 0.1, 0.2, 0.5, 0.6, 0.9])


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_cut_off_file_keeps_its_good_frames(tmp_path, pictures, name, workers):
    muxing = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = encode(tmp_path / name, pictures * 2, muxing=muxing)
    whole = pg.extract(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    track = pg.extract(path, workers=workers)
    assert 20 < len(track) < 80 and track.metadata["partial"]
    np.testing.assert_array_equal(track.landmarks[:-1], whole.landmarks[: len(track) - 1])


def test_exif_orientation_and_sixteen_bits(tmp_path, pictures, plain):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pictures[0])).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert_like(pg.extract(tmp_path / "a.jpg"), plain[:1])
    Image.fromarray(pictures[0][..., 1].astype(np.uint16) * 257).save(tmp_path / "b.png")
    assert_like(pg.extract(tmp_path / "b.png"), plain[:1], 0.03)


def test_folder_of_frames_in_natural_order(tmp_path, pictures, plain):
    for n, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / f"frame{n}.png", compress_level=1)
    track = pg.extract(tmp_path, fps=10)
    assert_like(track, plain)
    assert track.time[-1] == pytest.approx(3.9)
    with pytest.raises(InputError, match="frame rate"):
        pg.extract(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "no such file"),
        ("empty.mp4", b"", "empty"),
        ("words.mp4", b"not a video at all\n" * 500, "not a video"),
        ("notes.txt", b"not a video at all\n" * 500, "not a video"),
        ("words.jpg", b"not a picture", "not an image"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        pg.extract(tmp_path / name)


def test_sound_alone_and_a_speck_of_picture(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    with pytest.raises(InputError, match="only sound"):
        pg.extract(tmp_path / "a.wav")
    with pytest.raises(InputError, match="each side must be 16"):
        pg.extract(encode(tmp_path / "a.mp4", [np.zeros((2, 2, 3), np.uint8)]))


@pytest.mark.optional
@needs_decord
@pytest.mark.parametrize("name", RECIPES)
def test_decord_agrees_or_refuses(tmp_path, pictures, name, monkeypatch):
    monkeypatch.setattr("padma_gpu.video.decord._BATCH_BYTES", 7 * pictures[0].nbytes)
    path = encode(tmp_path / name, pictures, **RECIPES[name])
    if path.suffix in (".mp4", ".mov", ".mkv") and name not in ("av1.mkv", "rgb.mov"):
        ours, theirs = pg.extract(path), pg.extract(path, decoder="decord")
        np.testing.assert_allclose(theirs.time, ours.time, atol=1e-9)
        assert error(theirs.landmarks, ours.landmarks).mean() < 0.005
    else:
        with pytest.raises(InputError, match="default decoder, pyav"):
            pg.extract(path, decoder="decord")
