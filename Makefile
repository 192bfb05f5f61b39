PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint wheel-check reference docs

demo: .venv/.installed
	$(BIN)/mecsim run scenarios/k5.yaml

test: .venv/.installed-dev
	bash .ci/test $(BIN)/pytest

test-lowest: .venv/.installed-dev
	bash .ci/lowest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/.installed-dev
	bash .ci/wheel-check

reference: .venv/.installed-dev
	$(BIN)/python docs/generate.py

docs: .venv/.installed-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "Open site/index.html in a browser."

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing mecsim and its libraries into .venv. This is done only once."
	$(BIN)/python -m pip install --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing mecsim and its developers' tools into .venv. This is done only once."
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.installed

.venv/.installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[docs]'
	touch $@ .venv/.installed
