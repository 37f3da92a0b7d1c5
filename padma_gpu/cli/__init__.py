"""The `padma` command."""

import gc
import os
import signal
import threading


def _interrupt(*_: object) -> None:
    """Unwind, but wait for no busy thread: files are written whole or not at all anyway."""
    deadline = threading.Timer(1.2, os._exit, [130])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def main() -> None:
    # Nothing here makes large BLAS calls, and OpenBLAS's idle threads would spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # the collector would walk the libraries' objects as they load
    signal.signal(signal.SIGINT, _interrupt)
    from padma_gpu.cli.commands import app
    from padma_gpu.cli.streams import guard_streams

    guard_streams()
    try:
        app(prog_name="padma")
    finally:
        gc.freeze()  # and again as they unload
