"""VLFeat's own SIFT, from Debian's libvlfeat1, as `vl_sift(image, 'frames', ...)` runs it."""

import ctypes
import ctypes.util
from functools import cache

import numpy as np

LIBRARY = ctypes.util.find_library("vl")


@cache
def _library():
    library, pointer, number = ctypes.CDLL(LIBRARY), ctypes.c_void_p, ctypes.c_double
    library.vl_sift_new.restype = pointer
    library.vl_sift_delete.argtypes = [pointer]
    library.vl_sift_process_first_octave.argtypes = [pointer] * 2
    library.vl_sift_keypoint_init.argtypes = [pointer] * 2 + [number] * 3
    library.vl_sift_calc_keypoint_descriptor.argtypes = [pointer] * 3 + [number]
    return library


def descriptors(grey, points, cell=9):
    library, key = _library(), ctypes.create_string_buffer(64)
    grey, out = np.ascontiguousarray(grey, "f4"), np.zeros((len(points), 128), "f4")
    state = library.vl_sift_new(*grey.shape[::-1], 1, 3, 0)  # it keeps one picture's gradients
    # The magnification's setter is inline, so its field is found by its value and the next one's.
    fields = (ctypes.c_double * 24).from_address(state)
    (at,) = (n for n in range(23) if fields[n : n + 2] == [3, 2])
    fields[at] = cell / 3
    library.vl_sift_process_first_octave(state, grey.ctypes.data)
    for (x, y), row in zip(points.tolist(), out, strict=True):
        library.vl_sift_keypoint_init(state, key, x, y, 3)
        library.vl_sift_calc_keypoint_descriptor(state, row.ctypes.data, key, 0)
    library.vl_sift_delete(state)
    return out
