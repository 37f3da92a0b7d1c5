"""The `padma` command."""

import gc
import os


def main() -> None:
    # Nothing here makes large BLAS calls, and OpenBLAS's idle threads would spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # the collector would walk the libraries' objects as they load
    from padma_gpu.cli.commands import app

    try:
        app(prog_name="padma")
    finally:
        gc.freeze()  # and again as they unload
