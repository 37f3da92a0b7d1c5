"""Several processes on one long recording, with the result that one would give.

The recording is cut into parts at key frames. Helpers track parts ahead, from a guess at whom the
stretches before will have left in view, and file each stretch with the guess that it rests on. The
leader goes through the recording in order. It takes over each stretch whose guess was right, and
tracks the others itself. So a helper that errs, crashes or never comes costs only time.
"""
