"""Errors whose message is meant for the user: it names the file or setting, and the cause."""


class PadmaError(Exception):
    """Base of every error that the command line prints without a traceback."""


class InputError(PadmaError, ValueError):
    """A video, table, track, model or argument cannot be used."""


class OutputError(PadmaError, OSError):
    """A result cannot be written."""


class SetupError(PadmaError, RuntimeError):
    """The machine lacks something: a device, a library or the weights."""
