import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import padma_gpu as pg
from padma_gpu.features.alignment import MIRROR, TEMPLATE, align
from padma_gpu.features.lifting import MODES, lift


def test_depth_and_pose_of_faces_from_the_model():
    rng = np.random.default_rng(0)
    angles = rng.uniform(-30, 30, (50, 3))
    shapes = TEMPLATE + np.moveaxis(MODES @ rng.normal(size=(12, 50)), 2, 0)
    seen = 80 * shapes @ Rotation.from_euler("XYZ", angles, degrees=True).as_matrix().mT + 300
    lifted = lift(seen[..., :2])
    np.testing.assert_array_equal(lifted[..., :2], seen[..., :2])
    assert (lifted - seen)[..., 2].std(1).mean() < 0.03 * 80
    assert np.abs(pg.measure(lifted)[1] - angles).mean() < 2


def test_lifted_real_faces_keep_their_expressions(data):
    track = pg.extract(data / "clips/expressive.mp4")
    features = pg.measure(lift(track.landmarks[..., :2]))[0]
    agreement = [np.corrcoef(a, b)[0, 1] for a, b in zip(features.T, track.features.T, strict=True)]
    assert np.median(agreement) > 0.9


def test_the_modes_are_the_portraits_principal_components(data):
    shapes = np.concatenate([pg.extract(path).landmarks for path in data.glob("portraits/*/*.jpg")])
    both = np.concatenate([shapes, shapes[:, MIRROR] * (-1, 1, 1)])
    spread = (align(both)[0] - TEMPLATE).reshape(len(both), -1)
    _, strengths, vectors = np.linalg.svd(spread, full_matrices=False)
    rebuilt, shipped = vectors[:12].T * strengths[:12] / len(both) ** 0.5, MODES.reshape(204, -1)
    assert rebuilt @ rebuilt.T == pytest.approx(shipped @ shipped.T, abs=2e-5)
