"""The names of the measures that extraction adds to a track."""

EXPRESSIONS = ("smile", "brow_raise", "brow_lower", "eye_closure", "jaw_open", "pucker")
"""Strengths from 0 to 1. Left and right are the person's own."""
GAZE_NAMES = ("gaze_yaw", "gaze_pitch")
"""Degrees from the camera, with the signs of `yaw` and `pitch`."""
MEASURE_NAMES = (*EXPRESSIONS, *GAZE_NAMES)
