PYTHON ?= python3
VENV ?= .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
OLDEST := .venv-oldest
READY := $(VENV)/.installed
JOBS ?= auto
CHAPTERS ?= $(wildcard chapters/*.ipynb)
# A heavy chapter names a slice of its protocol in its metadata.
LIGHT_CHAPTERS = $(shell grep -L '^ *"slice": {' chapters/*.ipynb)
# The version under which the files of tests/releases were written.
RELEASED_SKLEARN := 1.9.1
# Each worker has one core. With more threads, those that wait would spin on another's.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n $(JOBS)

.PHONY: reproduce book site lab pdf lint lint-workflows benchmarks clean
.PHONY: test test-jobs test-releases test-light test-slices test-chapters test-site test-publishing test-oldest

reproduce: $(READY)  ## re-run every chapter in the quick profile, check its results, render the book
	$(BIN)/thesislib reproduce --quick

book: $(READY)  ## render the stored full-protocol results
	$(BIN)/thesislib render

site: $(READY)  ## the same in _build/site/html, ready for static hosting
	$(BIN)/thesislib render --out _build/site

lab: $(VENV)/.lab  ## open copies of the chapters in JupyterLab
	$(BIN)/python -m thesisbook lab

pdf: $(READY)  ## the stored book as _build/thesislib.pdf, which needs Chromium or Chrome
	$(BIN)/python -m thesisbook pdf

# In the order that tests/conftest.py gives, two workers seldom compile the same function at once.
test: $(READY)  ## the tests of the library and the commands
	$(PYTEST) --dist loadfile --no-loadscope-reorder

test-jobs: $(READY)  ## users' whole jobs, on real chapters and from the wheel
	$(PYTEST) -m whole_job

test-releases: $(READY)  ## what users stored with a release, under that release's scikit-learn
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(VENV)/released \
		scikit-learn==$(RELEASED_SKLEARN)
	PYTHONPATH=$(abspath $(VENV)/released) $(PYTEST) -m "" --no-skips tests/releases

test-light: $(READY)  ## the light chapters, whole, against their stored outputs
	$(PYTEST) --dist loadfile --nbval $(LIGHT_CHAPTERS)

test-slices: $(READY)  ## a slice of each heavy chapter against its stored results
	$(PYTEST) -m slice --durations 0 tests/book/build/test_slices.py

test-chapters: $(READY)  ## every chapter, whole, against its stored outputs
	$(BIN)/pytest -q --nbval --nbval-cell-timeout 5400 --durations 3 $(CHAPTERS)

test-site: $(READY)  ## the quick run against its stored results, and the book in headless Chromium
	$(BIN)/pytest -q tests/site

test-publishing: $(VENV)/.lab  ## JupyterLab and the PDF
	$(BIN)/pytest -q -m publishing tests/book

test-oldest:  ## a sample of the tests, on the oldest versions that we and our extras allow
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/$(SCRIPTS)/python .ci/lower_bounds.py > $(OLDEST)/constraints.txt
	$(OLDEST)/$(SCRIPTS)/pip install --quiet -c $(OLDEST)/constraints.txt -e '.[book,dask]' \
		pytest pytest-timeout hypothesis openpyxl polars
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/compiled $(OLDEST)/$(SCRIPTS)/pytest -q -m "not slice and not publishing" \
		tests/datasets tests/prediction tests/evaluation/test_cluster.py tests/internal/test_parallel.py \
		tests/test_estimator_checks.py tests/test_tables_in.py tests/internal/test_kernel_cache.py \
		tests/multiclass/test_costs.py tests/multiclass/test_learners.py tests/conformal/test_groups.py \
		tests/book/build/test_cli.py tests/book/build/test_own_work.py tests/report/test_compare.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@# No test imports the benchmarks, which would otherwise miss a renamed name.
	$(BIN)/python -m benchmarks --help > /dev/null

lint-workflows:  ## this needs actionlint on the PATH
	actionlint

benchmarks: $(READY)  ## time the library against its peers, and rewrite docs/performance
	$(BIN)/pip install --quiet -c constraints.txt -e '.[benchmarks]'
	$(BIN)/python -m benchmarks

clean: $(READY)  ## remove what the commands wrote in _build, and nothing else
	$(BIN)/python -c 'from pathlib import Path; from thesislib._internal.outputs import OutputFolder; [OutputFolder(Path(out)).clean() for out in ("_build/site", "_build")]'

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[book,dask,test]'
	@# The tests start Python hundreds of times, and may be unable to cache its bytecode.
	$(BIN)/python -m compileall -q thesislib thesisbook
	touch $@

$(VENV)/.lab: $(READY)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[lab]'
	touch $@
