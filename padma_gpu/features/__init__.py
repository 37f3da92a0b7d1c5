"""Numbers that describe a face: its pose, shape, gaze and texture."""
