"""The commands behind ``make lab`` and ``make pdf``."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from thesislib.datasets._location import PROJECT_ROOT
from thesislib.exceptions import UserError

# The packages that a command needs beyond the book's, which the extra of the same name installs.
_NEEDS = {"lab": ["jupyterlab"], "pdf": ["playwright", "pypdf"], "copies": []}


def _run(command: str, out: Path, options: list[str]) -> None:
    if missing := [package for package in _NEEDS[command] if not find_spec(package)]:
        raise UserError(
            f"This needs {' and '.join(missing)}. In a clone: pip install '.[{command}]'"
        )
    if command == "pdf":
        from thesisbook.build.pdf import write_pdf

        print(f"Open {write_pdf(PROJECT_ROOT, out)}")
        return
    from thesisbook.build import lab

    folder = lab.write_copies(PROJECT_ROOT, out)
    print(f"The copies are in {folder}. Those that you change are kept.", flush=True)
    if command == "lab":
        lab.start_jupyterlab(folder, options)


def main() -> None:
    parser = argparse.ArgumentParser("python -m thesisbook")
    parser.add_argument(
        "command",
        choices=_NEEDS,
        help="copies: write copies of the chapters. lab: open those in JupyterLab, which takes any "
        "further option. pdf: print the book",
    )
    parser.add_argument("--out", type=Path, default="_build", help="the output folder")
    arguments, options = parser.parse_known_args()
    if options and arguments.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(options)}")
    try:
        _run(arguments.command, arguments.out.expanduser().resolve(), options)
    except (UserError, OSError) as error:
        sys.exit(f"thesislib: {error}")


if __name__ == "__main__":
    main()
