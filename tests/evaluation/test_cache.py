"""An edit to a user's code is never served old numbers, and other edits keep the cache."""

import importlib
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor

import thesislib
from thesislib.decoders import LossDecoder
from thesislib.evaluation import evaluate, fingerprint, get_protocol, user_code

DECODER = """
from thesislib.decoders import LossDecoder
{preamble}
class Mine(LossDecoder):
    {member}
    def _scores(self, words):
        return {sign} * super()._scores(words)
"""
# Each hides the sign of the scores, written as SIGN, in another place.
PLACES = {
    "method": ("", "", "SIGN"),
    "constant": ("S = SIGN", "", "S"),
    "container": ("S = {'s': [SIGN], 'names': {'a', 'b', 'c'}}", "", "S['s'][0]"),
    "class attribute": ("", "s = SIGN", "self.s"),
    "property": ("", "s = property(lambda self: SIGN)", "self.s"),
    "static method": ("", "s = staticmethod(lambda: SIGN)", "self.s()"),
    "function": ("def f(n): return f(n - 1) if n else SIGN", "", "f(1)"),
    "default": ("def f(s=SIGN): return s", "", "f()"),
    "closure": ("f = (lambda s: lambda: s)(SIGN)", "", "f()"),
    "memoised": ("import functools\nf = functools.cache(lambda: SIGN)", "", "f()"),
    "dataclass": ("import dataclasses as d\n@d.dataclass\nclass C:\n s: int = SIGN", "", "C().s"),
    "other module": ("import helper", "", "helper.S"),
    "folder": ("import lab.helper", "", "lab.helper.S"),
    "named partial": (
        "from functools import *\nf = update_wrapper(partial(int, SIGN), abs)",
        "",
        "f()",
    ),
    "late import": ("def f():\n from helper import S\n return S", "", "f()"),
}
PROTOCOL = get_protocol("cv", folds=2)


@pytest.fixture
def write_decoder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    (tmp_path / "lab").mkdir()

    def forget():
        for name in ("helper", "lab", "lab.helper", "mine"):
            sys.modules.pop(name, None)

    def write(place, sign):
        source = DECODER.format(
            **dict(zip(("preamble", "member", "sign"), PLACES[place], strict=True))
        )
        for name, text in {"helper": "S = SIGN", "lab/helper": "S = SIGN", "mine": source}.items():
            (tmp_path / f"{name}.py").write_text(text.replace("SIGN", sign))
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("mine").Mine()

    yield write
    forget()


def accuracy(decoder, folder, **options):
    result = evaluate(
        {"Mine": decoder}, "iris", protocol=PROTOCOL, cache=folder / "cache", **options
    )
    return result.table().iat[0, 0]


def entries(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / "cache").glob("*")}


@pytest.mark.parametrize("place", PLACES)
def test_an_edit_anywhere_gives_new_numbers(write_decoder, tmp_path, place):
    assert accuracy(write_decoder(place, "+1"), tmp_path) > 80
    first = entries(tmp_path)
    assert accuracy(write_decoder(place, "+1"), tmp_path) > 80
    assert len(first) == 2 and entries(tmp_path) == first
    assert accuracy(write_decoder(place, "-1"), tmp_path) < 20


def test_a_worker_that_stays_alive_gets_the_edit(write_decoder, tmp_path):
    # New workers, which know the folder. Below, each is used again.
    get_reusable_executor().shutdown()
    for place in ("other module", "memoised", "late import", "folder"):
        assert accuracy(write_decoder(place, "+1"), tmp_path, n_jobs=2) > 80, place
        assert accuracy(write_decoder(place, "-1.0"), tmp_path, n_jobs=2) < 20, place


def test_an_edited_cell_of_a_notebook(tmp_path):
    def run_cell(sign):
        namespace = {"__name__": "__main__"}
        exec(DECODER.format(preamble="", member="", sign=sign), namespace)
        return accuracy(namespace["Mine"](), tmp_path)

    assert run_cell("+1") > 80 > 20 > run_cell("-1")


def test_a_package_that_is_installed_again(write_decoder, tmp_path, monkeypatch):
    monkeypatch.setattr(
        fingerprint, "is_users", lambda name: name != "mine" and user_code.is_users(name)
    )
    assert accuracy(write_decoder("method", "+1"), tmp_path) > 80
    assert accuracy(write_decoder("method", "-1.0"), tmp_path) < 20


LOCK = threading.Lock()


class Locking(LossDecoder):
    def _scores(self, words):
        with LOCK:
            return super()._scores(words)


def test_code_that_cannot_be_described_is_run_and_not_cached(tmp_path):
    assert accuracy(Locking(), tmp_path) > 80
    assert not entries(tmp_path)


def test_a_new_method_leaves_the_others_cached(tmp_path):
    accuracy(LossDecoder(), tmp_path)
    first = entries(tmp_path)
    methods = {"Mine": LossDecoder(), "New": LossDecoder("linear")}
    evaluate(methods, "iris", protocol=PROTOCOL, cache=tmp_path / "cache")
    assert first.items() < entries(tmp_path).items() and len(entries(tmp_path)) == 4


KEYS = """
import mine
from thesislib.evaluation.fingerprint import Fingerprints
from thesislib.study.bunching_hda.experiment import _converge
from thesislib.study.weighted_decoding.experiment import chosen_h
found = Fingerprints()
print(found.library)
for part in (mine.Mine(), chosen_h, _converge):
    print(found.of(part))
"""


def test_rewording_keeps_the_keys_and_an_edited_experiment_does_not(write_decoder, tmp_path):
    write_decoder("container", "+1")
    package = tmp_path / "thesislib"
    shutil.copytree(Path(thesislib.__file__).parent, package)

    def keys_after(edits):
        for name, (old, new) in edits.items():
            text = (package / name).read_text(encoding="utf-8")
            assert old in text
            (package / name).write_text(text.replace(old, new), encoding="utf-8")
        environment = os.environ | {"PYTHONHASHSEED": str(len(edits))}
        return subprocess.check_output(
            [sys.executable, "-c", KEYS], cwd=tmp_path, env=environment, text=True
        ).splitlines()

    before = keys_after({})
    after = keys_after(
        {
            "study/weighted_decoding/claims.py": ("The methods differ", "They are not all alike"),
            "display/tables.py": ("Shaded cells", "Coloured cells"),
            "study/bunching_hda/experiment.py": ("history_ / length", "history_ * length"),
        }
    )
    assert "None" not in before
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, True, True, False]
