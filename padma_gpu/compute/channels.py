"""Connections between our processes.

They are pipes that a child inherits, so nothing listens at an address. Standard input would not
do: on Windows, a thread that waits on it can hang another that is loading an extension module.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing import connection
from typing import Any

Channel = Any
"""One end of a `multiprocessing.Pipe`, whose class depends on the system."""


def inheriting(ends: Sequence[Channel]) -> dict[str, Any]:
    """The arguments by which `subprocess.Popen` passes on these ends, and no others."""
    handles = [end.fileno() for end in ends]
    if sys.platform == "win32":
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})}
    return {"pass_fds": handles}


def inherited(handle: int) -> Channel:
    """In the child: the end whose `fileno` was `handle`."""
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, False)
        return connection.PipeConnection(handle)
    os.set_inheritable(handle, False)
    return connection.Connection(handle)
