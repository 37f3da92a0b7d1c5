import numpy as np
import pytest
from scipy import ndimage

from padma_gpu.face.regions import Region
from padma_gpu.video.crop import crop
from padma_gpu.video.frames import Recording
from padma_gpu.video.pyav import PyAVRecording
from tests.support.videos import encode


def cut(frame, matrix, size, black=False, low=0.0):
    out = np.empty((size, 3 * size), np.float32)
    crop(np.array(frame.planes), frame.layout, np.float32(matrix), black, low, out)
    return out.reshape(size, size, 3)


@pytest.mark.parametrize("seed", range(40))
def test_equals_scipy_with_edges_replicated(seed):
    """Samples close together are read in groups, and the others singly."""
    rng = np.random.default_rng(seed)
    (height, width), size = rng.integers(16, 130, 2), rng.choice([32, 48, 21])
    picture = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    angle = rng.normal(0, 0.2) + rng.choice([0, 0, 1, 2, 3]) * np.pi / 2
    matrix = Region(*rng.uniform((0, 0, 10), (width, height, 5.5 * size)), angle).matrix(size)
    rows, columns = np.indices((size, size))
    x, y = np.tensordot(np.reshape(matrix, (2, 3)), [columns, rows, np.ones_like(rows)], 1)
    channels = picture.transpose(2, 0, 1) / 255
    expected = [ndimage.map_coordinates(c, [y, x], order=1, mode="nearest") for c in channels]
    got = cut(Recording("noise").rgb_frame(0, picture), matrix, size)
    np.testing.assert_allclose(got, np.stack(expected, -1), atol=1e-4)


@pytest.mark.parametrize("colour", [(5, 1), (5, 2), (1, 1), (1, 2)])
def test_colours_survive_each_standard_and_range(tmp_path, colour):
    picture = np.full((32, 32, 3), (200, 60, 120), np.uint8)
    frame = next(PyAVRecording(encode(tmp_path / "a.mp4", [picture], colour=colour)).frames())
    np.testing.assert_allclose(
        cut(frame, (1, 0, 0, 0, 1, 0), 16)[8, 8] * 255, picture[0, 0], atol=3
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_a_wild_matrix_reads_only_the_picture(value):
    frame = Recording("white").rgb_frame(0, np.full((16, 16, 3), 255, np.uint8))
    np.testing.assert_allclose(cut(frame, [value] * 6, 16), 1, atol=1e-6)
