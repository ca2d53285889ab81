PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# pip compiles no editable install. Under PYTHONDONTWRITEBYTECODE, every process would do it again.
COMPILE = $(BIN)/python -m compileall -q src runtime plugins hal simulators

.PHONY: demo test lint bench mutants clean

demo: $(VENV)/.product
	@$(COMPILE)
	$(BIN)/steadyhand demo

test: $(VENV)/.test
	@$(COMPILE)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	@$(COMPILE)
	$(BIN)/python -m benchmarks $(ONLY)

mutants: $(VENV)/.mutants
	@$(COMPILE)
	$(BIN)/python -m tests.mutants $(ONLY)

clean:
	rm -rf $(VENV)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Steadyhand needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Steadyhand into $(VENV) ..."
	@$(INSTALL) -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench $(VENV)/.mutants: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Steadyhand and its $* tools into $(VENV) ..."
	@$(INSTALL) -e '.[$*]'
	@touch $@
