"""The ``thesislib`` command."""

import argparse
import gc
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from thesislib import __version__
from thesislib._errors import UserError


def _whole_number(least: int, text: str) -> int:
    if not text.isdecimal() or not least <= int(text) < 10**9:
        raise argparse.ArgumentTypeError(f"takes a whole number of at least {least}; got {text!r}")
    return int(text)


def _chance(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"takes a number between 0 and 1, such as 0.1; got {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "thesislib", description="Re-run the book, or go from your own table to predictions."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    reproduce = commands.add_parser(
        "reproduce", help="re-run chapters, check their results, and render the book"
    )
    add = reproduce.add_argument
    add("chapters", nargs="*", metavar="CHAPTER", help="a number or a name; all by default")
    add("--quick", action="store_true", help="fewer repeats and folds, on the same data")
    add(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter, such as: extra_methods mine:METHODS, or: datasets "
        "iris,my.csv:species",
    )
    add("--scheduler", metavar="ADDRESS", help="run the tasks on this Dask scheduler's workers")
    add("--offline", action="store_true", help="download nothing")
    add(
        "--strict",
        action="store_true",
        help="fail if a chapter's data are missing, or a result differs from the stored one",
    )
    add("--update", action="store_true", help="also replace the stored results of this profile")

    render = commands.add_parser("render", help="render the stored results, running nothing")

    compare = commands.add_parser(
        "compare", help="rank models on your own table, and save the best"
    )
    add = compare.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV, Excel, Parquet or ARFF")
    add("--target", required=True, metavar="COLUMN", help="the column of class labels")
    add(
        "--source",
        type=Path,
        metavar="FILE",
        help="a table of the same classes, to test if it helps",
    )
    add(
        "--pairs-on",
        metavar="COLUMN",
        help="an id in both files. The source then helps to label FILE's rows that have no label",
    )
    add("--seed", type=partial(_whole_number, 0), default=0, metavar="N", help="shuffles the folds")
    new_rows = compare.add_mutually_exclusive_group().add_argument
    new_rows("--groups", metavar="COLUMN", help="the subject of each row: score on new subjects")
    new_rows("--time", metavar="COLUMN", help="the date or time of each row: score on later rows")
    new_rows(
        "--independent",
        action="store_true",
        help="shuffle the rows into the folds, whatever subjects, copies or order they have",
    )
    add(
        "--sets",
        choices=("marginal", "pooled"),
        help="prediction sets that cover all rows together, or each class with the rare ones pooled. "
        "The default is the first, or the second if the classes are as unequal as for --metric",
    )
    add(
        "--metric",
        metavar="NAME",
        help="accuracy, balanced_accuracy, f1_macro or log_loss. The default is the first, or the "
        "second if one class is over three times as large as another",
    )
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add("--keep", **columns, help="take these as written, and do not leave them out")
    add("--drop", **columns, help="leave these out")
    add(
        "--no-header",
        dest="header",
        action="store_false",
        help="the first row is data. Columns then go by their numbers, from 0",
    )

    predict = commands.add_parser(
        "predict", help="label new rows with the model that compare saved"
    )
    add = predict.add_argument
    add("model", type=Path, metavar="MODEL", help="a model.joblib from a place that you trust")
    add("file", type=Path, metavar="FILE", help="rows with the training file's columns")
    add(
        "--output", type=Path, required=True, help="a .csv or .xlsx, with a line for each of FILE's"
    )
    add(
        "--significance",
        type=_chance,
        default=0.1,
        metavar="CHANCE",
        help="how often a prediction set may miss the true class: %(default)s by default",
    )

    for command in (compare, predict):
        command.add_argument(
            "--encoding", metavar="NAME", help="of a text file, such as cp1251; found by default"
        )

    for command in (reproduce, compare):
        command.add_argument(
            "--jobs",
            type=partial(_whole_number, 1),
            metavar="N",
            help="worker processes; one per core by default",
        )
    for command in (reproduce, render, compare):
        command.add_argument(
            "--out", type=Path, default="_build", metavar="DIR", help="default: %(default)s"
        )
    return parser


def _require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UserError(
            f"This command needs the {extra} extra. In a clone: pip install '.[{extra}]'"
        )


def _collect_garbage_seldom() -> None:
    """A table's rows are many small lists. Walking them and the modules can take a fifth of the time."""
    gc.freeze()
    gc.set_threshold(100_000)


def _run(command: str, **options: Any) -> str:
    """Return the closing message."""
    if command == "predict":
        from thesislib.prediction.command import predict

        _collect_garbage_seldom()
        return predict(**options)
    out = options.pop("out").expanduser().resolve()
    # The commands are imported here, so that --help and these messages work without the extras.
    if command == "compare":
        _require_extra("report", "jinja2", "filelock")
        from thesislib.report.command import compare

        _collect_garbage_seldom()
        return compare(out=out, **options)
    _require_extra("book", "papermill", "jupyter_book", "matplotlib")
    from thesisbook.build.render import render
    from thesisbook.build.reproduce import Request, reproduce
    from thesislib.datasets._location import PROJECT_ROOT

    if command == "render":
        return f"Open {render(PROJECT_ROOT, out)}"
    return reproduce(PROJECT_ROOT, out, Request(**options))


@contextmanager
def _stopping_tidily() -> Iterator[list[int]]:
    """Treat SIGTERM as Ctrl-C, and let no second signal cut the tidying short. Yields those caught."""
    caught: list[int] = []

    def stop(number: int, frame: Any) -> None:
        caught.append(number)
        if len(caught) == 1:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _explain(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    locked = isinstance(error, PermissionError) and sys.platform == "win32"
    return f"{place}{error.strerror}." + (" Is it open in another program?" if locked else "")


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    if "parameters" in options:
        options["parameters"] = dict(options["parameters"])
    with _stopping_tidily() as caught:
        try:
            print(_run(**options))
        except BaseException as error:
            # A library that is interrupted while it loads may raise an error of its own.
            if caught or isinstance(error, KeyboardInterrupt):
                has_cache = options["command"] == "reproduce"
                advice = " The same command resumes from the cache." if has_cache else ""
                print(f"thesislib: stopped.{advice}", file=sys.stderr)
                return 128 + (caught or [signal.SIGINT])[0]
            if not isinstance(error, UserError | OSError):
                raise
            print(f"thesislib: {_explain(error)}", file=sys.stderr)
            return 1
    return 0
