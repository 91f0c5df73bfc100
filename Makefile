PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint neural gpu-check lock

run: .venv/.core
	$(BIN)/mbtibench -m model=majority,tree,forest,xgboost,linear,logistic task=axes,types

# Test files run side by side, so each process gets one thread.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

neural: .venv/.neural

# Uses whatever is installed for $(PYTHON): a GPU machine often has its own stack, and no network.
gpu-check:
	$(PYTHON) -m mbtibench doctor --check
	$(PYTHON) -m pytest -q --tb=short -m gpu $$(grep -rl --include="test_*.py" mark.gpu tests)
	$(PYTHON) -m benchmarks gpu gpu_sweep neural

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--extra dev --extra neural --extra launchers --extra bench --extra llm-test --extra peers -o constraints.txt
	uv pip compile --quiet --python-version 3.12 --python-platform x86_64-manylinux_2_34 --no-header --no-annotate \
		pyproject.toml --extra neural --extra rapids -o docker/constraints-gpu.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[$*]"
	touch $@
