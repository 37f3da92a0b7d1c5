"""Google's Face Landmarker, and the irises of MediaPipe's refined face mesh.

These are the references of the measures. Like `peer_mediapipe.py`, this runs in the environment
that `make peer` builds, and imports nothing from padma_gpu.

    python peer_landmarker.py OUT_DIR face_landmarker.task VIDEO_OR_PICTURE...
    python peer_landmarker.py OUT_DIR irises VIDEO_OR_PICTURE...

For the n-th input it writes OUT_DIR/n.npz, with NaN where it found no face. The Face Landmarker
gives a score (frames,) under each blendshape's name. `irises` gives (frames, 2, 5, 2) pixels.
"""

import sys
from pathlib import Path

import av
import mediapipe as mp
import numpy as np


def pictures(path):
    """Each frame's milliseconds and RGB."""
    with av.open(path) as container:
        for n, frame in enumerate(container.decode(video=0)):
            milliseconds = n if frame.time is None else round(1000 * frame.time)
            yield milliseconds, np.ascontiguousarray(frame.to_ndarray(format="rgb24"))


def blendshapes(path, task):
    vision = mp.tasks.vision
    options = vision.FaceLandmarkerOptions(
        mp.tasks.BaseOptions(task), vision.RunningMode.VIDEO, output_face_blendshapes=True
    )
    rows = []
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        for milliseconds, picture in pictures(path):
            image = mp.Image(mp.ImageFormat.SRGB, picture)
            faces = landmarker.detect_for_video(image, milliseconds).face_blendshapes
            rows.append({each.category_name: each.score for each in faces[0]} if faces else {})
    names = max(rows, key=len)
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}


def irises(path):
    rows = []
    with mp.solutions.face_mesh.FaceMesh(refine_landmarks=True) as mesh:
        for _, picture in pictures(path):
            height, width, _ = picture.shape
            faces = mesh.process(picture).multi_face_landmarks
            if faces:
                rows.append([(p.x * width, p.y * height) for p in faces[0].landmark[468:]])
            else:
                rows.append(np.full((10, 2), np.nan))
    return {"irises": np.reshape(rows, (-1, 2, 5, 2))}


def main(out, task, *paths):
    Path(out).mkdir(parents=True, exist_ok=True)
    for n, path in enumerate(paths):
        found = irises(path) if task == "irises" else blendshapes(path, task)
        np.savez(Path(out, f"{n}.npz"), **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
