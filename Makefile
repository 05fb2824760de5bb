PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-fast lint benchmark

run: $(VENV)/.app
	$(BIN)/srm-lab app $(ARGS)

test: $(VENV)/.dev $(VENV)/.browser
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

# No test here imports torch or starts a browser.
test-fast: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile \
	  -m 'not (slow or torch or browser)' $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev $(VENV)/.browser
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@ $(VENV)/.app

# An installed Chromium if there is one, then Debian's as root, then Playwright's own download.
$(VENV)/.browser: | $(VENV)/.dev
	$(BIN)/python -c 'from tests.support.browsing import installed_chromium as found; exit(not found())' \
	  || { [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release \
	       && apt-get update -qq && apt-get install -y -qq chromium; } \
	  || $(BIN)/playwright install chromium
	touch $@
