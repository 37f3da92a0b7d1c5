"""MediaPipe's networks by name, without their weights."""

from torch import nn

from padma_gpu.face.detector import FarDetector, NearDetector
from padma_gpu.face.mesh import FaceMesh

NETWORKS: dict[str, type[nn.Module]] = {"mesh": FaceMesh, "near": NearDetector, "far": FarDetector}
