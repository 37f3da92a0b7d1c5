PYTHON ?= python3
LOWEST ?= .venv-lowest
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs lowest backends peer bench

demo: .venv/installed
	$(BIN)/padma demo -o padma-demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The manual as a site, in build/manual. A broken link, a page that nothing lists, and anything
# that a page would load from another host are errors.
docs: .venv/installed
	$(PIP) --no-compile --editable '.[docs]'
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --doctree-dir build/doctrees docs build/manual
	! grep -rE '(src=|<link [^>]*href=|url\(|@import )["'"'"']?(https?:)?//' build/manual

# The tests again, on the lowest version that pyproject.toml allows of each dependency.
lowest:
	$(PYTHON) -m venv $(LOWEST)
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/floors.txt \
		--editable '.[dev,fan,decord,cluster]'
	$(LOWEST)/bin/pytest

# The optional back ends. Without them, their tests skip.
backends: .venv/installed
	$(PIP) --editable '.[fan,decord,cluster]'

# MediaPipe, the reference and the benchmark's peer, in an environment of its own (Python 3.12 at most).
peer: .venv-peer/installed

bench: backends peer
	$(PIP) faiss-cpu
	$(BIN)/python bench/run.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	touch $@

# Its face mesh needs neither JAX nor a desktop build of OpenCV, so its dependencies are named here.
.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --quiet absl-py attrs av flatbuffers matplotlib 'numpy<2' \
		'opencv-python-headless<4.12' 'protobuf>=4.25.3,<5' sounddevice
	.venv-peer/bin/python -m pip install --quiet --no-deps mediapipe==0.10.21
	touch $@
