PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: reproduce book site test test-chapters lint benchmarks clean

reproduce: $(READY)  ## re-run every chapter in the quick profile, and render the book
	$(BIN)/thesislib reproduce --quick

book: $(READY)  ## render the stored full-protocol results
	$(BIN)/thesislib render

site: $(READY)  ## the same in _build/site/html, ready for static hosting
	$(BIN)/thesislib render --out _build/site

test: $(READY)  ## the tests, and three chapters against their stored outputs
	$(BIN)/pytest -q
	$(BIN)/pytest -q --nbval chapters/0[124]-*.ipynb

test-chapters: $(READY)  ## the other chapters against their stored outputs
	$(BIN)/pytest -q --nbval $(filter-out $(wildcard chapters/0[124]-*),$(wildcard chapters/*.ipynb))

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(READY)  ## time the library against its peers, and rewrite docs/performance
	$(BIN)/python -m benchmarks

clean:
	rm -rf _build

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[book,dask,test]'
	touch $@
