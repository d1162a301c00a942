PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo docs lint platforms screenshot soak test test-agents test-browser test-postgres
.PHONY: bench bench-cost bench-dashboard bench-doubt bench-dreamer bench-search bench-team
.PHONY: bench-patterns bench-redaction

setup: $(READY)

$(READY): pyproject.toml uv.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv sync --quiet --frozen --inexact --compile-bytecode --python $(BIN)/python
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(READY)
	$(BIN)/longthread demo

docs: $(READY)
	$(BIN)/python scripts/references.py

test: $(READY)
	$(BIN)/pytest -n auto

test-agents: $(READY)
	tests/slow/agents/install.sh
	$(BIN)/pytest -m agents -n 2

test-postgres: $(READY)
	tests/slow/postgres/run.sh

test-browser: $(READY)
	$(BIN)/pytest -m browser -n 2

soak: $(READY)
	PYTHONPATH=tests $(BIN)/python -m slow.soak $(SOAK)

bench: $(READY)
	$(BIN)/python -m benchmarks.speed $(BENCH)

bench-cost: $(READY)
	$(BIN)/python benchmarks/cost.py $(TRANSCRIPT)

bench-team: $(READY)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.team

REPOSITORY ?= .
bench-dreamer: $(READY)
	$(BIN)/python benchmarks/dreamer.py "$(REPOSITORY)"

bench-patterns: $(READY)
	$(BIN)/python benchmarks/patterns.py

bench-redaction: $(READY)
	$(BIN)/python benchmarks/redaction.py $(BENCH)

bench-doubt: $(READY)
	$(BIN)/python -m benchmarks.doubt $(CLONES)

bench-dashboard: $(READY)
	$(BIN)/python benchmarks/dashboard.py

screenshot: $(READY)
	$(BIN)/python docs/screenshot.py

bench-search: $(READY)
	$(BIN)/python benchmarks/search.py

platforms: $(READY)
	scripts/platforms.sh

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
