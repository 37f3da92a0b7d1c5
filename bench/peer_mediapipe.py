"""MediaPipe's refined face mesh over videos, one process per core.

This is the peer of the extraction benchmark and the reference of the landmark tests. It runs in
an environment of its own (`make peer`) and imports nothing from padma_gpu.

    python peer_mediapipe.py OUT_DIR PROCESSES VIDEO...

For the n-th video it writes OUT_DIR/n.npy: (frames, 68, 3) pixels, NaN where it found no face.
With fewer videos than processes, each video is cut into equal spans so that no core idles.
"""

import math
import multiprocessing
import sys
from pathlib import Path

import av
import numpy as np

VERTICES = [
    int(vertex)
    for vertex in """127 234 93 132 58 136 150 176 152 400 379 365 288 361 323 454 356
    70 63 105 66 107 336 296 334 293 300 168 197 5 4 98 97 2 326 327
    33 160 158 133 153 144 362 385 387 263 373 380
    61 39 37 0 267 269 291 405 314 17 84 181 78 82 13 312 308 317 14 87""".split()  # noqa: SIM905
]
mesh = None


def frames(path, part, parts):
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        begin, end = -math.inf, math.inf
        if part > 0:
            begin = stream.duration * part // parts
            container.seek(begin, stream=stream)
        if part < parts - 1:
            end = stream.duration * (part + 1) // parts
        for frame in container.decode(stream):
            if frame.pts >= end:
                return
            if frame.pts >= begin:
                yield frame


def landmarks(path, part, parts):
    global mesh
    if mesh is None:
        from mediapipe.python.solutions.face_mesh import FaceMesh

        mesh = FaceMesh(refine_landmarks=True)
    else:
        mesh.reset()
    to_rgb = av.video.reformatter.VideoReformatter()
    rows = []
    for frame in frames(path, part, parts):
        picture = np.ascontiguousarray(to_rgb.reformat(frame, format="rgb24").to_ndarray())
        picture.flags.writeable = False  # lets MediaPipe borrow the pixels
        faces = mesh.process(picture).multi_face_landmarks
        if faces:
            points = faces[0].landmark
            row = np.array([(p.x, p.y, p.z) for p in map(points.__getitem__, VERTICES)])
            rows.append(row * (frame.width, frame.height, frame.width))
        else:
            rows.append(np.full((68, 3), np.nan))
    return np.array(rows, np.float32).reshape(-1, 68, 3)


def main(out, processes, *videos):
    parts = math.ceil(int(processes) / len(videos))
    jobs = [(video, part, parts) for video in videos for part in range(parts)]
    with multiprocessing.Pool(int(processes)) as pool:
        done = pool.starmap(landmarks, jobs, chunksize=1)
    Path(out).mkdir(parents=True, exist_ok=True)
    for n in range(len(videos)):
        np.save(Path(out, f"{n}.npy"), np.concatenate(done[n * parts : (n + 1) * parts]))


if __name__ == "__main__":
    main(*sys.argv[1:])
