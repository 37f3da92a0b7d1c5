"""The names of the measures that extraction adds to a track."""

EXPRESSIONS = (
    *("smile", "brow_raise", "brow_lower", "eye_closure", "jaw_open", "pucker"),
    *("outer_brow_raise", "squint", "upper_lip_raise"),
    *("smile_left", "smile_right", "eye_closure_left", "eye_closure_right"),
    *("outer_brow_raise_left", "outer_brow_raise_right"),
)
"""Strengths from 0 to 1. Left and right are the person's own."""
GAZE_NAMES = ("gaze_yaw", "gaze_pitch")
"""Degrees from the camera, with the signs of `yaw` and `pitch`."""
MEASURE_NAMES = (*EXPRESSIONS, *GAZE_NAMES)

SHUT = 0.5
"""The `eye_closure` above which the irises are hidden, and gaze is NaN."""
