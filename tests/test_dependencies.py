"""We declare what we import, and keep to the stable interfaces of other packages."""

import ast
import subprocess
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from scipy import sparse

from thesislib._internal.arrays import take_rows

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = [
    one
    for extra in ("book", "report", "dask", "pdf")
    for one in EXTRAS[extra]
    if "thesislib" not in one
]
WITHOUT_THE_EXTRAS = """
import sys

class Absent:
    def find_spec(name, path, target=None):
        if name in sys.argv[2:]:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
import thesislib, thesislib.prediction, thesislib.stats
from thesislib.datasets import load_uci
from thesislib.evaluation import evaluate, get_protocol

iris = load_uci("iris")
X, y = iris.X[:100], iris.y[:100]
scores = [getattr(thesislib, name)().fit(X, y).score(X, y) for name in thesislib.__all__]
protocol = get_protocol("4", folds=2)
result = evaluate(protocol.methods, ["iris", "zoo"], protocol=protocol, cache=sys.argv[1])
print(min(scores) > 0.9, len(result.ranks()), "tabular" in result.to_latex())
result.diagram()
"""


@cache
def providers():
    """The distributions that provide each importable package."""
    found = packages_distributions()
    return {package: set(map(canonicalize_name, names)) for package, names in found.items()}


def packages_of(requirements):
    names = {canonicalize_name(Requirement(one).name) for one in requirements}
    return {package for package, owners in providers().items() if owners & names}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """The dotted names that each of our modules imports from other packages."""
    ours = {"thesislib", "thesisbook", *sys.stdlib_module_names}
    return {
        path.relative_to(ROOT).as_posix(): {
            name for name in imported_names(path) if name.partition(".")[0] not in ours
        }
        for path in ROOT.glob("thesis*/**/*.py")
    }


def test_every_imported_package_is_declared(imports):
    for_users = packages_of([*PROJECT["dependencies"], *FOR_USERS])
    for module, names in imports.items():
        # Only pytest loads that plugin.
        for_tests = packages_of(EXTRAS["test"]) if module.endswith("nbval_plugin.py") else set()
        assert {name.partition(".")[0] for name in names} <= for_users | for_tests, module


def test_the_estimators_and_evaluate_need_no_extra_but_for_the_diagram(tmp_path):
    absent = packages_of(FOR_USERS)
    command = [sys.executable, "-c", WITHOUT_THE_EXTRAS, tmp_path, *absent]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout == "True 8 True\n", run.stderr
    assert "matplotlib" in run.stderr.splitlines()[-1]


def test_two_modules_hold_the_unstable_names(imports):
    def is_unstable(name):
        return "._" in name or name.startswith("joblib.parallel.")

    users = {module for module, names in imports.items() if any(map(is_unstable, names))}
    assert users == {"thesislib/_internal/arrays.py", "thesislib/_internal/parallel.py"}


def test_the_tests_import_no_benchmark():
    names = {name for path in ROOT.glob("tests/**/*.py") for name in imported_names(path)}
    packages = {name.partition(".")[0] for name in names}
    assert "thesislib" in packages and "benchmarks" not in packages


@pytest.mark.parametrize(
    "make",
    [
        lambda column: np.c_[column],
        lambda column: sparse.csr_array(np.c_[column]),
        lambda column: pd.DataFrame({"a": column}, index=[3, 2, 1, 0]),
        lambda column: pl.DataFrame({"a": column}),
        lambda column: [[cell] for cell in column],
    ],
    ids=["array", "sparse", "pandas", "polars", "list"],
)
def test_rows_are_taken_by_position(make):
    table = make([10, 11, 12, 13])
    taken = take_rows(table, np.array([2, 0, 2]))
    assert type(taken) is type(table)
    cells = taken.toarray() if sparse.issparse(taken) else np.asarray(taken)
    assert cells.tolist() == [[12], [10], [12]]
