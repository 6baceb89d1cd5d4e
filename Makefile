PYTHON ?= python3
VENV ?= .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
OLDEST := .venv-oldest
READY := $(VENV)/.installed
JOBS ?= auto
CHAPTERS ?= $(filter-out $(wildcard chapters/0[124]-*),$(wildcard chapters/*.ipynb))

.PHONY: reproduce book site test test-chapters test-site test-oldest lint benchmarks clean

reproduce: $(READY)  ## re-run every chapter in the quick profile, and render the book
	$(BIN)/thesislib reproduce --quick

book: $(READY)  ## render the stored full-protocol results
	$(BIN)/thesislib render

site: $(READY)  ## the same in _build/site/html, ready for static hosting
	$(BIN)/thesislib render --out _build/site

test: $(READY)  ## the tests, and three chapters against their stored outputs
	$(BIN)/pytest -q -n $(JOBS) --dist loadfile
	$(BIN)/pytest -q -n $(JOBS) --dist loadfile --nbval chapters/0[124]-*.ipynb

test-chapters: $(READY)  ## the other chapters against their stored outputs
	$(BIN)/pytest -q --nbval --nbval-cell-timeout 5400 --durations 3 $(CHAPTERS)

test-site: $(READY)  ## the stored book and the quick one, in headless Chromium
	$(BIN)/pytest -q tests/site

test-oldest:  ## the reader and the estimators, on the oldest versions that we allow
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/$(SCRIPTS)/python .ci/lower_bounds.py > $(OLDEST)/constraints.txt
	$(OLDEST)/$(SCRIPTS)/pip install --quiet -c $(OLDEST)/constraints.txt -e . \
		pytest hypothesis openpyxl polars pyarrow python-calamine
	NUMBA_CACHE_DIR=$(OLDEST)/kernels $(OLDEST)/$(SCRIPTS)/pytest -q tests/datasets/test_table*.py \
		tests/datasets/test_read_rows.py tests/prediction -k "not separate_processes" \
		tests/test_estimator_checks.py tests/test_tables_in.py tests/test_kernel_cache.py \
		tests/multiclass/test_costs.py tests/multiclass/test_learners.py tests/conformal/test_groups.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(READY)  ## time the library against its peers, and rewrite docs/performance
	$(BIN)/pip install --quiet -c constraints.txt -e '.[benchmarks]'
	$(BIN)/python -m benchmarks

clean: $(READY)  ## remove what the commands wrote in _build, and nothing else
	$(BIN)/python -c 'from pathlib import Path; from thesislib.book.outputs import OutputFolder; [OutputFolder(Path(out)).clean() for out in ("_build/site", "_build")]'

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[book,dask,test]'
	touch $@
