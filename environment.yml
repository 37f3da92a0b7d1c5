# conda env create -f environment.yml, from the checkout's root.
# For a GPU, change the last line to: -e .[cuda13]
name: padma-gpu
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - -e .
