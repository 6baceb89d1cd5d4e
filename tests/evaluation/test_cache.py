"""An edit to a user's code is never served old numbers, and other edits keep the cache."""

import importlib
import os
import subprocess
import sys
from itertools import count

import pytest
from joblib.externals.loky import get_reusable_executor

from thesislib.evaluation import evaluate, get_protocol

DECODER = """
from thesislib.decoders import LossDecoder
{preamble}
class Mine(LossDecoder):
    {member}
    def _scores(self, words):
        print("DECODING")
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
UNPICKLABLE = {"lock": ("import threading\nL = threading.Lock(), SIGN", "", "L[1]")}
PROTOCOL = get_protocol("cv", folds=2)


@pytest.fixture
def write_decoder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    moments = count(1)

    def forget():
        for name in ("helper", "lab", "lab.helper", "mine"):
            sys.modules.pop(name, None)

    def write(place, sign, folder=tmp_path):
        preamble, member, expression = (PLACES | UNPICKLABLE)[place]
        source = DECODER.format(preamble=preamble, member=member, sign=expression)
        (folder / "lab").mkdir(parents=True, exist_ok=True)
        for name, text in {"helper": "S = SIGN", "lab/helper": "S = SIGN", "mine": source}.items():
            path = folder / f"{name}.py"
            path.write_text(text.replace("SIGN", sign))
            # As if it was saved before this process began.
            os.utime(path, (0, next(moments)))
        forget()
        monkeypatch.syspath_prepend(folder)
        return importlib.import_module("mine").Mine()

    yield write
    forget()


def accuracy(decoder, folder, **options):
    result = evaluate(
        {"Mine": decoder}, "iris", protocol=PROTOCOL, cache=folder / "cache", **options
    )
    return result.table().iat[0, 0]


def n_decoded(capsys):
    """How often a decoder has run since the last call."""
    return capsys.readouterr().out.count("DECODING")


@pytest.mark.parametrize("place", PLACES)
def test_the_same_code_is_not_run_again_and_an_edit_is(write_decoder, tmp_path, capsys, place):
    assert accuracy(write_decoder(place, "+1"), tmp_path) > 80
    assert n_decoded(capsys)
    assert accuracy(write_decoder(place, "+1"), tmp_path) > 80
    assert not n_decoded(capsys)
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


def test_a_package_that_is_installed_again(write_decoder, tmp_path):
    packages = tmp_path / "site-packages"
    assert accuracy(write_decoder("method", "+1", packages), tmp_path) > 80
    assert accuracy(write_decoder("method", "-1.0", packages), tmp_path) < 20


def test_an_edit_beside_something_that_cannot_be_pickled(write_decoder, tmp_path):
    assert accuracy(write_decoder("lock", "+1"), tmp_path) > 80
    assert accuracy(write_decoder("lock", "-1"), tmp_path) < 20


def test_a_new_method_leaves_the_others_cached(write_decoder, tmp_path, capsys):
    decoder = write_decoder("method", "+1")
    accuracy(decoder, tmp_path)
    for_one_method = n_decoded(capsys)
    methods = {"Mine": decoder, "New": type(decoder)("linear")}
    evaluate(methods, "iris", protocol=PROTOCOL, cache=tmp_path / "cache")
    assert n_decoded(capsys) == for_one_method > 0


def test_a_file_that_is_edited_but_not_imported_again_stores_nothing(write_decoder, tmp_path):
    decoder = write_decoder("method", "+1")
    path = tmp_path / "mine.py"
    path.write_text(path.read_text().replace("+1", "-1"))
    assert accuracy(decoder, tmp_path) > 80
    assert accuracy(write_decoder("method", "-1"), tmp_path) < 20


def test_an_option_that_a_script_sets_in_a_module(write_decoder, tmp_path):
    decoder = write_decoder("constant", "+1")
    assert accuracy(decoder, tmp_path) > 80
    sys.modules["mine"].S = -1
    assert accuracy(decoder, tmp_path) < 20


SCRIPT = """
import sys
from functools import partial
from thesislib.evaluation.tasks import run_tasks
import mine
run_tasks("", [partial(mine.run, {"a", "b", "c"})], cache="cache")
"""


def test_another_process_finds_the_cache_after_an_edit_to_its_script(tmp_path):
    (tmp_path / "mine.py").write_text("def run(names): print('ran')")
    os.utime(tmp_path / "mine.py", (0, 1))

    def run(hash_seed):
        (tmp_path / "script.py").write_text(f"{SCRIPT}VERSION = {hash_seed}")
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "script.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert [run("1"), run("2")] == ["ran\n", ""]
