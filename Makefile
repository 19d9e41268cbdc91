PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers

.PHONY: install demo test lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	@# mealpy pins an old NumPy, but runs on ours.
	$(BIN)/python -m pip install --quiet --no-deps mealpy==3.0.3
	touch $@

demo: install
	$(BIN)/python -m harness optimizer=hs,rcga,adam seeds=10 study=demo

test: install
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One environment for each peer, because MetaPerceptron needs an older NumPy than JAX.
$(PEERS)/%/.installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(PEERS)/$*
	$(PEERS)/$*/bin/python -m pip install --quiet -r $<
	touch $@

bench: install $(PEERS)/jax/.installed $(PEERS)/torch/.installed $(PEERS)/grsuite/.installed
	$(BIN)/python benchmarks/speed.py $(ONLY)
