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
from thesislib.exceptions import UserError

# The status with which a shell reports a signal is this, plus the signal's number.
_SIGNAL_STATUS = 128
# A seed must fit in 32 bits, with room for the offsets that are added to it.
_MAX_WHOLE_NUMBER = 10**9 - 1


def _whole_number(text: str, minimum: int) -> int:
    # Nine digits at most, which keeps a seed inside the 32 bits that NumPy's RandomState takes.
    if not text.isdecimal() or not minimum <= int(text) <= _MAX_WHOLE_NUMBER:
        raise argparse.ArgumentTypeError(
            f"takes a whole number of at least {minimum}, and at most {_MAX_WHOLE_NUMBER:,}; got {text!r}"
        )
    return int(text)


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"takes a number between 0 and 1, such as 0.1; got {text!r}")


def _add_out(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--out",
        type=Path,
        default="_build",
        metavar="DIR",
        help="the output folder: %(default)s by default",
    )


def _add_jobs(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--jobs",
        type=partial(_whole_number, minimum=1),
        metavar="N",
        help="worker processes; one per core by default",
    )


def _add_encoding(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--encoding",
        metavar="NAME",
        help="the encoding of a text file, such as cp1251; detected by default",
    )


def _describe_reproduce(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("chapters", nargs="*", metavar="CHAPTER", help="a number or a name; all by default")
    add("--quick", action="store_true", help="fewer data sets, repeats and folds")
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
    _add_jobs(command)
    _add_out(command)


def _add_fold_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--seed",
        type=partial(_whole_number, minimum=0),
        default=0,
        metavar="N",
        help="shuffles the folds",
    )
    add = command.add_mutually_exclusive_group().add_argument
    add("--groups", metavar="COLUMN", help="the subject of each row: score on new subjects")
    add("--time", metavar="COLUMN", help="the date or time of each row: score on later rows")
    add(
        "--independent",
        action="store_true",
        help="shuffle the rows into the folds, whatever subjects, copies or order they have",
    )


def _add_reading_options(command: argparse.ArgumentParser) -> None:
    add_columns = partial(
        command.add_argument, nargs="+", action="extend", default=[], metavar="COLUMN"
    )
    add_columns("--keep", help="use these columns as they are written, even if they look like ids")
    add_columns("--drop", help="leave these columns out")
    command.add_argument(
        "--no-header",
        dest="header",
        action="store_false",
        help="the first row is data. Columns then go by their numbers, from 0",
    )
    _add_encoding(command)


def _describe_compare(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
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
    add(
        "--metric",
        metavar="NAME",
        help="accuracy, balanced_accuracy, f1_macro or log_loss. The default is accuracy, or "
        "balanced_accuracy if one class is over three times as large as another",
    )
    add(
        "--sets",
        choices=("marginal", "pooled"),
        help="marginal prediction sets keep their promise over all rows together, and pooled ones "
        "for each class, with the rare classes as one. The default is marginal, or pooled if one "
        "class is over three times as large as another",
    )
    _add_fold_options(command)
    _add_reading_options(command)
    _add_jobs(command)
    _add_out(command)


def _describe_predict(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a model.joblib from a place that you trust")
    add("file", type=Path, metavar="FILE", help="rows with the training file's columns")
    add(
        "--output", type=Path, required=True, help="a .csv or .xlsx, with a line for each of FILE's"
    )
    add(
        "--significance",
        type=_probability,
        # This must equal DEFAULT_SIGNIFICANCE in thesislib.prediction.saved.
        default=0.1,
        metavar="PROBABILITY",
        help="how often a prediction set may miss the true class: %(default)s by default",
    )
    _add_encoding(command)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "thesislib", description="Re-run the book, or go from your own table to predictions."
    )
    parser.add_argument("--version", action="version", version=__version__)
    add = parser.add_subparsers(dest="command", required=True).add_parser
    _describe_reproduce(
        add("reproduce", help="re-run chapters, check their results, and render the book")
    )
    _add_out(add("render", help="render the stored results, running nothing"))
    _describe_compare(add("compare", help="rank models on your own table, and save the best"))
    _describe_predict(add("predict", help="label new rows with the model that compare saved"))
    return parser


def _require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UserError(
            f"This command needs the {extra} extra. In a clone: pip install '.[{extra}]'"
        )


def _collect_garbage_seldom() -> None:
    """Run the garbage collector only after every 100,000 new containers.

    A file's rows are many small lists, and the collector's walks over them can take a fifth of the
    time.
    """
    gc.freeze()
    gc.set_threshold(100_000)


def _run(command: str, **options: Any) -> str:  # noqa: ANN401 (as argparse gives them)
    """Run a command, and return its closing message.

    Each command is imported only here, so that --help is quick and works without the extras.
    """
    if command == "predict":
        from thesislib.prediction.command import predict

        _collect_garbage_seldom()
        return predict(**options)
    out = options.pop("out").expanduser().resolve()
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
    options["parameters"] = dict(options["parameters"])
    return reproduce(PROJECT_ROOT, out, Request(**options))


@contextmanager
def _stopping_tidily() -> Iterator[list[int]]:
    """Treat SIGTERM as Ctrl-C, and let no second signal cut the tidying short.

    It yields a list, to which the number of each signal is added when it is caught.
    """
    caught: list[int] = []

    def stop(number: int, frame: object) -> None:
        caught.append(number)
        if len(caught) == 1:
            raise KeyboardInterrupt

    # Only the main thread may handle signals.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _explain(error: Exception) -> str:
    """Describe an error in one line, without the "[Errno 2]" that starts an OSError's own text."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    message = f"{error.strerror}."
    if error.filename:
        message = f"{error.filename}: {message}"
    if isinstance(error, PermissionError) and sys.platform == "win32":
        message += " Is it open in another program?"
    return message


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    command = options.pop("command")
    with _stopping_tidily() as signals:
        try:
            print(_run(command=command, **options))
        except BaseException as error:
            # A library that is interrupted while it loads may raise an error of its own.
            if signals or isinstance(error, KeyboardInterrupt):
                advice = (
                    " The same command resumes from the cache." if command == "reproduce" else ""
                )
                print(f"thesislib: stopped.{advice}", file=sys.stderr)
                return _SIGNAL_STATUS + (signals[0] if signals else signal.SIGINT)
            if not isinstance(error, UserError | OSError):
                raise
            print(f"thesislib: {_explain(error)}", file=sys.stderr)
            return 1
    return 0
