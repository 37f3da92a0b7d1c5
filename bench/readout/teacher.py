"""The two networks of Google's Face Landmarker, run directly so that they can label any crop."""

import zipfile

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from padma_gpu.face.vertices import OUTLINES

CROP = 256
"""The side of the teacher's crop. It covers the same region as ours."""

# The order of the blendshape network's outputs, and the vertices that it reads, as MediaPipe's
# face_blendshapes_graph.cc has them.
BLENDSHAPES = """_neutral browDownLeft browDownRight browInnerUp browOuterUpLeft browOuterUpRight
    cheekPuff cheekSquintLeft cheekSquintRight eyeBlinkLeft eyeBlinkRight eyeLookDownLeft
    eyeLookDownRight eyeLookInLeft eyeLookInRight eyeLookOutLeft eyeLookOutRight eyeLookUpLeft
    eyeLookUpRight eyeSquintLeft eyeSquintRight eyeWideLeft eyeWideRight jawForward jawLeft jawOpen
    jawRight mouthClose mouthDimpleLeft mouthDimpleRight mouthFrownLeft mouthFrownRight mouthFunnel
    mouthLeft mouthLowerDownLeft mouthLowerDownRight mouthPressLeft mouthPressRight mouthPucker
    mouthRight mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper mouthSmileLeft
    mouthSmileRight mouthStretchLeft mouthStretchRight mouthUpperUpLeft mouthUpperUpRight
    noseSneerLeft noseSneerRight""".split()  # noqa: SIM905
READ = [*OUTLINES, *range(468, 478)]


class _Network:
    def __init__(self, content):
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def __call__(self, values):
        self._interpreter.set_tensor(self._input, np.ascontiguousarray(values[None], np.float32))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]


class Teacher:
    def __init__(self, task):
        with zipfile.ZipFile(task) as archive:
            self._mesh = _Network(archive.read("face_landmarks_detector.tflite"))
            self._blendshapes = _Network(archive.read("face_blendshapes.tflite"))

    def mesh(self, crop):
        """Vertices (478, 3) in the pixels of an RGB crop in 0..1, and whether it holds a face."""
        vertices, logit, _ = self._mesh(crop)
        return vertices.reshape(478, 3), logit[0] > 0

    def blendshapes(self, shapes):
        """The scores (count, 52) of shapes (count, 146, 2): x and y of the `READ` vertices."""
        return np.array([self._blendshapes(shape)[0] for shape in shapes])
