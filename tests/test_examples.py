"""Every example of the API runs as pasted: with none of its module's names at hand."""

import doctest
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

import thesislib


def examples():
    for module in pkgutil.walk_packages(thesislib.__path__, "thesislib."):
        source = Path(module.module_finder.find_spec(module.name).origin)
        if ">>> " in source.read_text(encoding="utf-8"):
            found = doctest.DocTestFinder().find(import_module(module.name), globs={})
            yield from (test for test in found if test.examples)


@pytest.mark.parametrize("example", list(examples()), ids=lambda test: test.name)
def test_an_example_runs_in_an_empty_namespace(example):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert not runner.run(example).failed
