import math

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import padma_gpu as pg
from padma_gpu.features.alignment import MIRROR, RIGID, TEMPLATE


def literal(shape):
    """Table 1, one feature at a time, after SciPy's alignment."""
    goal, seen = (each[RIGID] - each[RIGID].mean(0) for each in (TEMPLATE.astype(float), shape))
    turn = Rotation.align_vectors(goal, seen)[0]
    p = turn.apply(shape) * (turn.apply(seen) * goal).sum() / (seen**2).sum()

    def d(*pairs):
        return sum(math.dist(p[a], p[b]) for a, b in pairs)

    def angle(a, apex, b):
        first, last = (complex(*(p[n] - p[apex])[:2]) for n in (a, b))
        return np.angle(first / last) % (2 * math.pi)

    return [
        *(d((17, 36)), d((21, 39)), d((22, 42)), d((26, 45))),
        *(math.dist(p[36:42].mean(0), p[19]), math.dist(p[42:48].mean(0), p[24])),
        *(d((37, 41), (38, 40)), d((43, 47), (44, 46)), d((33, 51))),
        *(d((48, 36)), d((54, 45)), d((21, 22)), d((8, 57))),
        *(d(*((n, n + 1) for n in range(48, 59)), (59, 48)), d((48, 54))),
        d((50, 61), (51, 62), (52, 63), (56, 65), (57, 66), (58, 67)),
        d((49, 59), (50, 58), (51, 57), (52, 56), (53, 55)),
        *(d((61, 67), (62, 66), (63, 65)), angle(48, 51, 54), angle(31, 30, 35)),
    ]


@pytest.mark.parametrize("kind", ["numpy", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_features_follow_table_1_whatever_the_pose(kind):
    rng = np.random.default_rng(0)
    shapes = TEMPLATE + rng.normal(0, 0.03, (30, 68, 3))
    moved = shapes @ Rotation.random(30, rng).as_matrix() * rng.uniform(20, 400, (30, 1, 1))
    moved = np.float32(moved + rng.uniform(0, 900, (30, 1, 3)))
    moved[7] = np.nan
    features, pose = pg.measure(moved if kind == "numpy" else torch.tensor(moved, device=kind))
    assert isinstance(features, np.ndarray) == (kind == "numpy")
    expected = np.array([literal(shape) for shape in shapes])
    expected[7] = np.nan
    np.testing.assert_allclose(torch.as_tensor(features).cpu(), expected, atol=1e-4)
    assert torch.as_tensor(pose[7]).isnan().all()


def test_pose_is_recovered_with_its_documented_signs():
    angles = np.random.default_rng(0).uniform(-60, 60, (20, 3))
    angles[:3] = 20 * np.eye(3)
    turns = Rotation.from_euler("XYZ", angles, degrees=True).as_matrix()
    shapes = TEMPLATE @ turns.mT
    np.testing.assert_allclose(pg.measure(shapes)[1], angles, atol=1e-3)
    assert shapes[0, 30, 1] > TEMPLATE[30, 1]  # pitch: the nose goes down
    assert shapes[1, 30, 0] < TEMPLATE[30, 0]  # yaw: it goes to the picture's left
    assert shapes[2, 45, 1] > shapes[2, 36, 1]  # roll: the eye on the right sinks


def test_raised_and_lowered_mouth_corners_differ():
    shapes = np.stack([TEMPLATE] * 2)
    shapes[:, [48, 54], 1] = TEMPLATE[51, 1] + np.array([[-0.05], [0.05]])
    raised, lowered = pg.measure(shapes)[0][:, pg.FEATURE_NAMES.index("lip_angle")]
    assert raised > math.pi > lowered


def test_the_template_is_the_mean_of_the_neutral_portraits(data):
    paths = sorted((data / "portraits/neutral").iterdir())
    shapes = np.concatenate([pg.extract(path).landmarks for path in paths])
    shapes -= shapes.mean(1, keepdims=True)
    mean = (shapes / np.linalg.norm(shapes[:, 36] - shapes[:, 45], axis=1)[:, None, None]).mean(0)
    mean = mean + mean[MIRROR] * (-1, 1, 1)
    np.testing.assert_allclose(TEMPLATE, mean / np.linalg.norm(mean[36] - mean[45]), atol=1e-3)
