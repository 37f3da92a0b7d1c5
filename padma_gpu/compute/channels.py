"""Channels and shared memory between our processes.

Channels are pipes that a child inherits, so nothing listens at an address. Standard input would not
do: on Windows, a thread that waits on it can hang another that is loading an extension module.
"""

import mmap
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing import connection, reduction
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


def send_memory(channel: Channel, size: int, message: object) -> mmap.mmap:
    """Make memory, and send `message` and then that memory, for `receive_memory`.

    It goes with the last process that has it, however that ends. It is not in /dev/shm, of which a
    container has 64 MB.
    """
    if sys.platform == "win32":
        name = f"padma-{secrets.token_hex(16)}"
        memory = mmap.mmap(-1, size, name)
        channel.send(message)
        channel.send(name)
        return memory
    linux = hasattr(os, "memfd_create")
    with os.fdopen(os.memfd_create("padma"), "r+b") if linux else tempfile.TemporaryFile() as file:
        file.truncate(size)
        memory = mmap.mmap(file.fileno(), size)
        channel.send(message)
        reduction.send_handle(channel, file.fileno(), None)
    os.set_blocking(channel.fileno(), True)  # a default timeout for sockets has just undone that
    return memory


def receive_memory(channel: Channel, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, channel.recv())
    with os.fdopen(reduction.recv_handle(channel), "r+b") as file:
        os.set_blocking(channel.fileno(), True)
        return mmap.mmap(file.fileno(), size)
