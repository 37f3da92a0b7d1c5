"""Runs the CUDA kernels' source on the CPU, in place of the call to CuPy."""

import ctypes
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

from padma_gpu.compute import kernels

_ONE_AT_A_TIME = threading.Lock()


@cache
def _build(kernel, options):
    file, function = kernel.split(".")
    source = f"""
        #include "{Path(__file__).with_name("cuda_on_cpu.h")}"
        #include "{kernels.SOURCES / file}.cu"
        extern "C" bool run(unsigned blocks, void** values, const long* sizes) {{
            return launch({function}, blocks, values, sizes);
        }}"""
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", "-std=c++17", "-O2", "-shared", "-fPIC", "-w", *options]
        command += ["-x", "c++", "-", "-o", f"{folder}/kernel.so"]
        subprocess.run(command, input=source, text=True, check=True)
        run = ctypes.CDLL(f"{folder}/kernel.so").run
    run.restype = ctypes.c_bool
    return run


def start(kernel, options, blocks, values, device):
    cells = [np.array(value) for value in values]
    addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
    sizes = (ctypes.c_long * 32)(*(cell.nbytes for cell in cells))
    with _ONE_AT_A_TIME:
        assert _build(kernel, options)(blocks, addresses, sizes), f"{kernel}: wrong arguments"
