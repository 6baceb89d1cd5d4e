"""The ``thesislib`` command."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "thesislib", description="Re-run the book, or try its methods on your own table."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    reproduce = commands.add_parser("reproduce", help="re-run chapters, then render the book")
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
    add("--strict", action="store_true", help="fail if a chapter's data are missing")
    add("--update", action="store_true", help="also replace the stored notebooks and results")

    render = commands.add_parser("render", help="render the stored results, running nothing")

    compare = commands.add_parser("compare", help="rank codes and decoders on your own table")
    add = compare.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV, Excel, Parquet or ARFF, with a header")
    add("--target", required=True, metavar="COLUMN", help="the column of class labels")
    add(
        "--source",
        type=Path,
        metavar="FILE",
        help="a table of the same classes, to test if it helps",
    )
    add("--seed", type=partial(_whole_number, 0), default=0, metavar="N", help="shuffles the folds")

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


def _run(command: str, out: Path, **options: Any) -> Path:
    if not all(map(find_spec, ("papermill", "jupyter_book", "matplotlib"))):
        raise UserError("This command needs the book extra. In a clone: pip install '.[book]'")
    # Imported here, so that --help and the message above work without the extra.
    from thesislib.book.render import render
    from thesislib.book.reproduce import Request, reproduce
    from thesislib.datasets._location import PROJECT_ROOT
    from thesislib.report.command import compare

    if command == "compare":
        return compare(out=out, **options)
    if command == "render":
        return render(PROJECT_ROOT, out)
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
    options["out"] = options["out"].expanduser().resolve()
    if "parameters" in options:
        options["parameters"] = dict(options["parameters"])
    with _stopping_tidily() as caught:
        try:
            print(f"Open {_run(**options)}")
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
