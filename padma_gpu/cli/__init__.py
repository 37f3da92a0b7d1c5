"""The `padma` command."""

import os


def main() -> None:
    # Nothing here makes large BLAS calls, and OpenBLAS's idle threads would spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from padma_gpu.cli.commands import app

    app(prog_name="padma")
