# The GPU stack, for Linux on x86-64 with an NVIDIA driver of 580 or later. It takes several GB.
#     conda env create -f environment.yml      (from the checkout's root)
# pip installs all of it, so that torch, CuPy and cuML share one CUDA 13 toolkit.
# docs/machines.md has the lines for laptops, for Windows and for older drivers.
name: padma-gpu
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - -e .[cuda13,cuml,fan,decord,cluster]
