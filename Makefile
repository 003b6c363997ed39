PYTHON ?= python3
# Installed first, so that pip does not pick a build for itself. Override it: make TORCH='torch==2.14.1'
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test test-slow lint clean chromium

demo: .venv/.installed
	$(BIN)/geo-ray demo

# With more threads than cores, torch spends its time waiting.
test: .venv/.installed chromium
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

# The longest on Ray. Run them after a change to training, sweeps or the jobs.
test-slow: .venv/.installed
	$(BIN)/pytest -m slow

# For the tests of the pages, which are skipped without it.
chromium:
	@command -v chromium >/dev/null || { apt-get update -qq && apt-get install -qq --no-install-recommends chromium; } \
		>/dev/null 2>&1 || echo "Chromium could not be installed, so the pages are not tested in a browser."

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled kernels; see docs/architecture.md.
clean:
	find geo_ray -name '*.nb[ci]' -delete

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
