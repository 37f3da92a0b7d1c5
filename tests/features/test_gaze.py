"""The geometry of gaze, on seeded synthetic heads."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from padma_gpu.features.alignment import MIRROR, TEMPLATE
from padma_gpu.features.gaze import direction, gaze
from padma_gpu.features.geometry import measure

EYES = (TEMPLATE[[36, 42]] + TEMPLATE[[39, 45]]) / 2


@pytest.fixture
def heads():
    """Landmarks, and irises that lie somewhere in the eyes."""
    random = np.random.default_rng(0)
    turns = Rotation.from_euler("XYZ", random.normal(0, 12, (200, 3)), degrees=True).as_matrix()
    irises = EYES + random.normal((0, -0.02, 0), (0.02, 0.006, 0), (200, 1, 3))
    return TEMPLATE @ turns.mT, (irises @ turns.mT)[..., :2]


def test_size_and_place_change_nothing(heads):
    moved = (170 * each + 40 for each in heads)
    np.testing.assert_allclose(gaze(*moved), gaze(*heads), atol=1e-3)


def test_a_mirror_changes_the_sign_of_yaw_alone(heads):
    landmarks, irises = heads
    mirrored = gaze(landmarks[:, MIRROR] * (-1, 1, 1), irises[:, ::-1] * (-1, 1))
    np.testing.assert_allclose(mirrored, gaze(*heads) * (-1, 1), atol=0.05)


def test_turning_the_picture_turns_the_gaze_with_it(heads):
    landmarks, irises = heads
    turn = Rotation.from_euler("z", 40, degrees=True).as_matrix()
    turned = gaze(landmarks @ turn.T, irises @ turn[:2, :2].T)
    np.testing.assert_allclose(direction(*turned.T), direction(*gaze(*heads).T) @ turn.T, atol=1e-4)


def test_a_direction_is_that_of_a_head_with_the_same_yaw_and_pitch(heads):
    pitch, yaw, _ = (pose := measure(heads[0])[1]).T
    forward = Rotation.from_euler("XYZ", pose, degrees=True).apply((0, 0, -1))
    np.testing.assert_allclose(direction(yaw, pitch), forward, atol=1e-5)


def test_an_iris_beyond_the_eye_gives_a_right_angle_at_most(heads):
    landmarks, irises = heads
    assert np.abs(gaze(landmarks, irises + 5)).max() == 90
