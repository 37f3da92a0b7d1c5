"""FAN against face-alignment's own code, with seeded random weights."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import padma_gpu as pg
from padma_gpu.errors import SetupError
from padma_gpu.face import fan, weights
from padma_gpu.face.networks import load_network
from padma_gpu.face.regions import fan_region
from padma_gpu.face.requests import Request
from padma_gpu.features.measures import GAZE_NAMES
from padma_gpu.options import installed
from padma_gpu.video.frames import Recording
from padma_gpu.video.staging import crop_batch
from tests.support.fan import peer, write_random_weights

pytestmark = [
    pytest.mark.optional,
    pytest.mark.skipif(not installed("fan"), reason="needs face-alignment"),
]
BOXES = [(101.3, 62.7, 219.9, 190.2), (10.5, -20.2, 170.4, 150.9)]


@pytest.fixture(scope="module", autouse=True)
def random_weights(tmp_path_factory):
    home = tmp_path_factory.mktemp("torch")
    write_random_weights(folder := home / "hub/checkpoints")
    weights.load_weights("mesh")
    for file in weights.models_folder().glob("*.safetensors"):
        shutil.copy(file, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_HOME", str(home))
        patch.setenv("PADMA_MODELS", str(folder))
        yield
    shutil.rmtree(home)


def their_crop(picture, box):
    from face_alignment.utils import crop

    left, top, right, bottom = box
    centre = (left + right) / 2, (top + bottom) / 2 - 0.12 * (bottom - top)
    return crop(picture, centre, (right - left + bottom - top) / 195)


@pytest.mark.parametrize("box", BOXES)
def test_crop_is_theirs_to_a_grey_level(pictures, box):
    frame = Recording("a").rgb_frame(0, pictures[0])
    matrix = Request("fan", 0, fan_region(*box)).matrices()[0]
    out = torch.empty(1, 256, 256, 3)
    crop_batch(*map(torch.tensor, ([frame.planes], frame.layout[None], [matrix])), True, 0.0, out)
    apart = np.abs(out[0].numpy() * 255 - their_crop(pictures[0], box))
    assert np.quantile(apart, 0.97) < 1  # the rest lies on the crop's or the picture's edge


def test_landmarks_are_theirs_for_the_same_boxes(pictures):
    expected = peer("cpu", compile=False).get_landmarks_from_image(pictures[0], BOXES)
    pixels = torch.tensor(np.array([their_crop(pictures[0], box) for box in BOXES])) / 255
    matrices = torch.tensor([fan_region(*box).matrix(256) for box in BOXES]).reshape(-1, 2, 3)
    (rows,) = load_network("fan")(pixels.permute(0, 3, 1, 2).contiguous(), matrices)
    assert len(np.unique(expected[0][:, :2], axis=0)) > 40
    np.testing.assert_allclose(rows[:, 7:].reshape(-1, 68, 3), expected, atol=2e-3, rtol=1e-3)


def test_peaks_and_spots_are_theirs_at_every_edge():
    from face_alignment.utils import draw_gaussian, get_preds_fromhm

    maps = torch.rand(1, 68, 64, 64, generator=torch.Generator().manual_seed(0))
    for n, (y, x) in enumerate(
        (y, x) for y in (0, 1, 2, 30, 62, 63) for x in (0, 1, 2, 30, 62, 63)
    ):
        maps[0, n, y, x] = 2
    points, _ = fan._peaks(maps)
    np.testing.assert_array_equal(points, get_preds_fromhm(maps.numpy())[0] * 4)
    expected = [draw_gaussian(np.zeros((256, 256), "f4"), point, 2) for point in points[0]]
    np.testing.assert_allclose(fan._spots(points)[0], expected, atol=1e-6)


def test_it_feeds_the_same_track_format(tmp_path, pictures):
    for n, picture in enumerate([pictures[0], pictures[0] * 0]):
        Image.fromarray(picture).save(tmp_path / f"{n}.png")
    track = pg.extract(tmp_path, fps=30, landmarker="fan")
    assert track.found.tolist() == [True, False] and np.isfinite(track.features[0]).all()
    assert track.metadata["landmarker"] == "fan"
    assert (track.landmarks[0, :, :2] % 1 == 0).all()
    by_the_mesh = pg.extract(tmp_path, fps=30).measures
    assert list(track.measures) == list(by_the_mesh)
    for name, values in by_the_mesh.items():
        tolerance = 0.25 if name in GAZE_NAMES else 0.01  # here the mesh is torch's, in floats
        np.testing.assert_allclose(track[name], values, atol=tolerance, err_msg=name)


def test_weights_that_cannot_be_fetched_are_named(tmp_path, monkeypatch):
    def unreachable(url, **options):
        raise OSError("no route")

    monkeypatch.setenv("PADMA_MODELS", str(tmp_path))
    monkeypatch.setattr("face_alignment.utils.load_file_from_url", unreachable)
    with pytest.raises(SetupError, match=r"Download https://.*3DFAN4"):
        fan.weights_file("3DFAN-4")
