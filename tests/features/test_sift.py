"""SIFT against VLFeat, registration, and the files beside a track."""

import numpy as np
import pytest
import safetensors.numpy
import torch
from PIL import Image

import padma_gpu as pg
from padma_gpu.features import sift
from padma_gpu.features.alignment import TEMPLATE
from padma_gpu.features.appearance import Texture
from padma_gpu.features.registration import BLUR, POINTS, register
from padma_gpu.video.pyav import PyAVRecording
from tests.support import vlfeat
from tests.support.gpus import gpu_engine

needs_vlfeat = pytest.mark.skipif(vlfeat.LIBRARY is None, reason="needs libvlfeat1")


def cosines(a, b):
    a, b = np.float64(a), np.float64(b)
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


@needs_vlfeat
@pytest.mark.parametrize("cell", [9, 6, 11.5])
def test_every_point_matches_vlfeat_up_to_the_border(pictures, cell):
    rng = np.random.default_rng(0)
    face = np.asarray(Image.fromarray(pictures[0]).convert("L").resize((128, 128)))
    faces = np.float32([face, rng.integers(256, size=(128, 128))])
    points = rng.uniform(0, 126.4, (2, 40, 2))
    points[:, :6] = (0, 0), (127, 0), (0, 126), (127, 126), (0.4, 64), (64, 64)
    theirs = [vlfeat.descriptors(*each, cell) for each in zip(faces, points, strict=True)]
    assert cosines(pg.sift(faces, points, cell), theirs).min() >= 0.9999


@pytest.mark.parametrize("cell", [9, 6.5])
def test_the_kernel_equals_its_twin(kernel_device, cell):
    rng = np.random.default_rng(0)
    faces = np.float32(rng.random((2, 128, 128, 3)))
    points, cells = np.float32(rng.uniform(-10, 138, (2, 21, 2))), np.full(21, cell, "f4")
    ours = pg.sift(torch.tensor(faces, device=kernel_device), points, cell)
    assert ours.device.type == kernel_device
    for face, own, got in zip(faces, points, ours.cpu(), strict=True):
        expected, work = np.empty((21, 128), "f4"), np.zeros(sift.SCRATCH, "f4")
        sift.describe(face.reshape(128, -1), own, cells, BLUR, work, expected)
        np.testing.assert_allclose(got, expected, atol=3e-4)


@needs_vlfeat
def test_stored_sift_is_vlfeats_of_the_face_that_pillow_registers(data):
    for path in sorted((data / "portraits/smiling").glob("*.jpg"))[:3]:
        track = pg.extract(path, sift=True, device="cpu")
        (matrix,), (points,) = register(track.landmarks)
        matrix = matrix.reshape(2, 3)
        matrix[:, 2] += 0.5 - matrix[:, :2].sum(1) / 2  # Pillow counts from a pixel's corner
        grey = Image.open(path).convert("F")
        face = grey.transform((128, 128), Image.AFFINE, matrix.ravel().tolist(), Image.BILINEAR)
        theirs = vlfeat.descriptors(np.asarray(face), points)
        assert cosines(track.sift.reshape(64, 128), theirs).min() >= 0.999


def test_flat_faces_and_points_far_outside_give_zeros(device):
    faces = torch.full((1, 128, 128), 0.0, device=device)
    assert not pg.sift(faces, [[(64, 64)]]).any()
    faces = torch.rand(1, 128, 128, device=device)
    assert not pg.sift(faces, [[(-500, 64), (64, 1e9), (160, 160)]]).any()
    with pytest.raises(pg.PadmaError, match="finite"):
        pg.sift(faces, [[(np.nan, 0)]])


def test_registration_undoes_any_similarity():
    rng = np.random.default_rng(0)
    face = TEMPLATE[:, :2] + rng.normal(0, 0.02, (68, 2))
    turns = rng.uniform(20, 300, (9, 1)) * np.exp(1j * rng.uniform(-3, 3, (9, 1)))
    seen = (face @ (1, 1j)) * turns + rng.uniform(0, 900, (9, 1)) * (1 + 2j)
    landmarks = np.stack([seen.real, seen.imag], 2)
    matrices, points = register(landmarks)
    np.testing.assert_allclose(points, points[[0] * 9], atol=1e-3)
    assert points.min() > 4 and points.max() < 123
    back = (
        np.pad(points, ((0, 0), (0, 0), (0, 1)), constant_values=1) @ matrices.reshape(9, 2, 3).mT
    )
    np.testing.assert_allclose(back, landmarks[:, POINTS], atol=0.01)


def test_the_gpus_engine_describes_as_the_cpus_does(kernel_device, clip):
    track = pg.extract(clip, sift=True, device="cpu")[:2]
    engine = gpu_engine(kernel_device)
    frames = engine.stage(list(PyAVRecording(clip).frames())[:3])
    landmarks = np.concatenate([track.landmarks, np.full((1, 68, 3), np.nan)])
    described = engine.describe(frames, landmarks, Texture(("appearance", "sift"))).result()
    engine.close()
    for kind, rows in described.items():
        assert abs(rows[:2].astype(int) - getattr(track, kind)).max() <= 1 and not rows[2].any()


def test_descriptors_lie_beside_the_track_and_are_made_again_when_lost(clip, tmp_path):
    def reused(**options):
        return pg.extract_all(clip, tmp_path, **options).inputs.reused[0]

    track, beside = (
        tmp_path / f"{clip.name}.parquet",
        tmp_path / f"{clip.name}.appearance.safetensors",
    )
    assert not reused(appearance=False) and pg.Track.load(track).appearance is None
    bare = track.stat().st_size
    assert not reused() and reused() and reused(appearance=False)
    whole = pg.Track.load(track)
    assert track.stat().st_size + beside.stat().st_size - bare < 2000 * len(whole)
    assert np.array_equal(safetensors.numpy.load_file(beside)["appearance"], whole.appearance)
    assert np.array_equal(pg.extract(clip).appearance, whole.appearance)
    beside.write_bytes(beside.read_bytes()[:-1])
    assert not reused()
    assert not reused(sift=True) and reused(sift=True) and not reused(sift=True, cell=6)
    assert np.array_equal(pg.Track.load(track).appearance, whole.appearance)
    beside.write_bytes(beside.read_bytes()[:-4] + b"\xff" * 4)
    with pytest.raises(pg.PadmaError, match=r"appearance\.safetensors: damaged"):
        pg.Track.load(track)


def test_a_track_saves_and_slices_with_its_descriptors(plain, tmp_path):
    plain[5:9].save(tmp_path / "a.parquet")
    assert np.array_equal(pg.Track.load(tmp_path / "a.parquet").appearance, plain.appearance[5:9])
    pg.Track(*list(vars(plain).values())[:6]).save(tmp_path / "a.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["a.parquet"]
