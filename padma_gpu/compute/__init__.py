"""The machine: its devices, threads and processes, and the compiling of kernels."""
