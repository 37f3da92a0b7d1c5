"""MediaPipe's refined face mesh, or Google's Face Landmarker, over videos: one process per core.

These are the peers of the extraction benchmark, and the mesh is the reference of the landmark
tests. This runs in an environment of its own (`make peer`) and imports nothing from padma_gpu.

    python peer_mediapipe.py OUT_DIR PROCESSES VIDEO... [--faces N] [--task face_landmarker.task]

For the n-th video it writes OUT_DIR/n.npy: (frames, 68, 3) pixels, NaN where it found no face, or
(frames, N, 68, 3) for several faces. With fewer videos than processes, each video is cut into equal
spans so that no core idles.
"""

import argparse
import itertools
import math
import multiprocessing
from functools import cache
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


class Mesh:
    def __init__(self, faces):
        from mediapipe.python.solutions.face_mesh import FaceMesh

        self.mesh, self.used = FaceMesh(max_num_faces=faces, refine_landmarks=True), False

    def begin(self):
        if self.used:
            self.mesh.reset()
        self.used = True

    def __call__(self, picture):
        return [face.landmark for face in self.mesh.process(picture).multi_face_landmarks or ()]


class Landmarker:
    """With its blendshapes, as ours has expression strengths. It is not started anew for a video,
    which spares it time."""

    def __init__(self, faces, task):
        import mediapipe as mp

        vision, self.mp, self.clock = mp.tasks.vision, mp, itertools.count(step=33)
        options = vision.FaceLandmarkerOptions(
            mp.tasks.BaseOptions(task),
            vision.RunningMode.VIDEO,
            num_faces=faces,
            output_face_blendshapes=True,
        )
        self.landmarker = vision.FaceLandmarker.create_from_options(options)

    def begin(self):
        pass

    def __call__(self, picture):
        image = self.mp.Image(self.mp.ImageFormat.SRGB, picture)
        return self.landmarker.detect_for_video(image, next(self.clock)).face_landmarks


@cache
def tracker_of(faces, task):
    return Landmarker(faces, task) if task else Mesh(faces)


def landmarks(path, part, parts, faces, task):
    tracker, to_rgb = tracker_of(faces, task), av.video.reformatter.VideoReformatter()
    rows = bytearray()  # small arrays, kept between the pictures, would fragment the heap
    tracker.begin()
    for frame in frames(path, part, parts):
        picture = np.ascontiguousarray(to_rgb.reformat(frame, format="rgb24").to_ndarray())
        picture.flags.writeable = False  # lets MediaPipe borrow the pixels
        row = np.full((faces, 68, 3), np.nan)
        for n, points in enumerate(tracker(picture)):
            row[n] = [(p.x, p.y, p.z) for p in map(points.__getitem__, VERTICES)]
        rows += np.float32(row * (frame.width, frame.height, frame.width)).tobytes()
    found = np.frombuffer(rows, np.float32).reshape(-1, faces, 68, 3)
    return found if faces > 1 else found[:, 0]


def main(out, processes, videos, faces, task):
    parts = math.ceil(processes / len(videos))
    jobs = [(video, part, parts, faces, task) for video in videos for part in range(parts)]
    with multiprocessing.Pool(processes) as pool:
        done = pool.starmap(landmarks, jobs, chunksize=1)
    out.mkdir(parents=True, exist_ok=True)
    for n in range(len(videos)):
        np.save(out / f"{n}.npy", np.concatenate(done[n * parts : (n + 1) * parts]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("out", type=Path)
    parser.add_argument("processes", type=int)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--faces", type=int, default=1)
    parser.add_argument("--task")
    main(**vars(parser.parse_args()))
