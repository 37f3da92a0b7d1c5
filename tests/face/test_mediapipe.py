"""Landmarks against MediaPipe's own, which runs in the environment that `make peer` builds."""

import subprocess

import numpy as np
import pytest

import padma_gpu as pg
from tests.conftest import ROOT
from tests.support.videos import error

PEER = ROOT / ".venv-peer/bin/python"


def jitter(landmarks):
    return np.nanmean(np.linalg.norm(np.diff(landmarks[:, 17:, :2], 2, axis=0), axis=2))


@pytest.mark.optional
@pytest.mark.skipif(not PEER.exists(), reason="needs MediaPipe: make peer")
def test_as_close_complete_and_steady_as_mediapipe(data, tmp_path):
    videos = [*data.glob("clips/*.m*"), *data.glob("peer-outputs/*.mp4")]
    videos += sorted(data.glob("acted-emotions/videos/*"))[::7]
    command = [PEER, ROOT / "bench/peer_mediapipe.py", tmp_path, "2", *videos]
    subprocess.run(command, check=True, capture_output=True)
    errors = []
    for n, video in enumerate(videos):
        ours, theirs = pg.extract(video).landmarks, np.load(tmp_path / f"{n}.npy")
        assert np.isnan(ours).sum() <= np.isnan(theirs).sum(), video
        if video.name == "no_face.mp4":
            assert np.isnan(ours).all()
            continue
        errors.append(np.nanmean(error(ours, theirs)))
        assert jitter(ours + 0 * theirs) < 1.2 * jitter(theirs), video
        assert np.nanmean(np.abs(ours - theirs)[..., 2]) < 0.01 * np.nanmean(np.ptp(theirs, axis=1))
    assert np.mean(errors) < 0.005 and max(errors) < 0.01
