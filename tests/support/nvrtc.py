"""Compiling CUDA C with NVRTC, as CuPy does. It needs no GPU."""

import ctypes
import sysconfig
from pathlib import Path

_FOLDERS = [Path(sysconfig.get_path("purelib"), "nvidia"), Path("/usr/local/cuda/lib64")]
LIBRARY = next((path for folder in _FOLDERS for path in folder.rglob("libnvrtc.so.*")), None)


def compile_source(source, options):
    """Whether it compiled, and the compiler's log."""
    for builtins in LIBRARY.parent.glob("libnvrtc-builtins.so*"):
        ctypes.CDLL(builtins)
    nvrtc, program, size = ctypes.CDLL(LIBRARY), ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), None, 0, None, None)
    encoded = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), encoded)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return status == 0, log.value.decode()
