PYTHON ?= python3
VENV ?= .venv
FOLDER ?= my-notebooks
BIN := $(VENV)/bin

# CuPy for the newest CUDA that fits: 13 from driver 580 and compute capability 7.5, 12 from 525.
CUPY := $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null \
	| awk -F, 'NR == 1 && $$1 + 0 >= 525 { print ($$1 + 0 >= 580 && $$2 + 0 >= 7.5) ? "cuda13" : "cuda12" }')

.PHONY: lab test test-browser test-install lint cupy

lab: cupy
	$(BIN)/cuda-pitfalls lab "$(FOLDER)" -- $(JUPYTER)

test: $(VENV)/.has-test cupy
	$(BIN)/cuda-pitfalls warm
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8

test-browser: $(VENV)/.has-test $(VENV)/.has-dev
	$(BIN)/python -m pytest -q -m browser

test-install: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -m install -n 2

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two builds of CuPy in one environment break each other, so one that is there stays.
cupy: $(VENV)/.has-course
ifneq ($(CUPY),)
	$(BIN)/python -c 'import importlib.util as u; exit(not u.find_spec("cupy"))' \
		|| $(BIN)/python -m pip install -e ".[$(CUPY)]" \
		|| echo "CuPy did not install, so the lessons will run on the simulator."
endif

$(VENV)/.has-course: pyproject.toml
	$(PYTHON) -c 'import sys; exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV); this takes a minute or two, once."
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.has-test $(VENV)/.has-dev: $(VENV)/.has-%: $(VENV)/.has-course
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
