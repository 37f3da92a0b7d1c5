"""A video's colours are converted by the matrix that it names, or it is refused."""

import av
import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.video.decord import DecordRecording
from padma_gpu.video.pyav import PyAVRecording

YUV = (110, 100, 170)


def flat_video(path, space, pixels="yuv420p"):
    """Two synthetic frames of one colour, tagged with this AVColorSpace."""
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", 30, {"qp": "0"})
        stream.width, stream.height, stream.pix_fmt = 64, 64, pixels
        stream.codec_context.colorspace = space
        for n in range(2):
            planes = np.uint8(YUV).repeat(64 * 64).reshape(3, 64, 64)
            frame = av.VideoFrame.from_ndarray(planes, "yuv444p").reformat(format=pixels)
            frame.pts, frame.colorspace = n, space
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("space", "red", "blue"),
    [
        (1, 0.2126, 0.0722),
        (2, 0.299, 0.114),
        (4, 0.30, 0.11),
        (5, 0.299, 0.114),
        (6, 0.299, 0.114),
        (7, 0.212, 0.087),
        (9, 0.2627, 0.0593),
    ],
)
def test_each_plain_matrix_gives_the_standards_colour(tmp_path, space, red, blue):
    y, u, v = (np.array(YUV) - (16, 128, 128)) / (219, 224, 224)
    r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
    expected = np.array([r, (y - red * r - blue * b) / (1 - red - blue), b])
    frame = next(PyAVRecording(flat_video(tmp_path / "a.mp4", space)).frames())
    np.testing.assert_allclose(frame.layout[6:].reshape(3, 4) @ (*YUV, 1), expected, atol=1e-5)
    by_ffmpeg = frame.owner.to_ndarray(format="rgb24")[0, 0]  # which rounds coarsely
    np.testing.assert_allclose(by_ffmpeg, 255 * expected, atol=3)


@pytest.mark.parametrize("recording", [PyAVRecording, DecordRecording])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(
    ("space", "name"),
    [
        (8, "YCgCo"),
        (10, "BT.2020 with constant luminance"),
        (11, "SMPTE 2085"),
        (12, "a chroma-derived space"),
        (13, "a chroma-derived space with constant luminance"),
        (14, "ICtCp"),
    ],
)
def test_other_spaces_are_refused_by_both_decoders(tmp_path, recording, pixels, space, name):
    path = flat_video(tmp_path / "a.mp4", space, pixels)
    with pytest.raises(InputError, match=rf"a\.mp4: its colours are stored in {name}, which"):
        next(recording(path).frames())


def test_a_change_to_such_a_space_mid_stream_is_refused(tmp_path):
    parts = [flat_video(tmp_path / f"{space}.ts", space).read_bytes() for space in (9, 10)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="constant luminance"):
        list(PyAVRecording(tmp_path / "both.ts").frames())


def test_an_overlay_of_such_a_video_fails_alone(tmp_path):
    videos = [flat_video(tmp_path / f"{space}.mp4", space) for space in (9, 10)]
    result = pg.overlay(videos, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("*.mp4")] == ["9.mp4.overlay.mp4"]
    assert len(result.errors) == 1 and "10.mp4: its colours" in result.errors[0]
