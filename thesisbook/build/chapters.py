"""Finding chapters by name, and working out the parameters of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat

from thesisbook.build.parameters import defaults_of, read_parameters
from thesislib._errors import UserError

_REPEATS = ("repeats", "runs", "side_runs")


@dataclass(frozen=True)
class Chapter:
    """A stored notebook. Its ``thesislib`` metadata gives the quick profile and what it needs."""

    path: Path
    defaults: dict[str, Any]
    quick: dict[str, Any]
    downloads: list[str]
    section_downloads: list[str]
    runs_last: bool
    minutes: float

    @property
    def name(self) -> str:
        return self.path.stem

    @classmethod
    def read(cls, path: Path) -> "Chapter":
        notebook = nbformat.read(path, as_version=4)
        notes = notebook.metadata.get("thesislib", {})
        return cls(
            path,
            defaults_of(notebook),
            quick=dict(notes.get("quick", {})),
            downloads=notes.get("downloads", []),
            section_downloads=[
                name for cell in notebook.cells for name in cell.metadata.get("downloads", [])
            ],
            runs_last=notes.get("runs_last", False),
            minutes=notes.get("minutes", 1),
        )

    def parameters(self, quick: bool, overrides: Mapping[str, str]) -> dict[str, Any]:
        """Return the parameters of a run that differ from the published protocol."""
        return self.changes(
            (self.quick if quick else {}) | read_parameters(overrides, self.defaults)
        )

    def changes(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in values.items()
            if name != "out" and name in self.defaults and value != self.defaults[name]
        }

    def is_full(self, changes: Mapping[str, Any]) -> bool:
        """Whether a run is the whole published protocol: with any seed, and any further repeats."""
        return all(
            name == "seed" or (name in _REPEATS and value > self.defaults[name])
            for name, value in changes.items()
        )


def find_chapters(root: Path, wanted: Sequence[str] = ()) -> list[Chapter]:
    """Return the chapters named by number, name or file, in running order; all by default."""
    chapters = [Chapter.read(path) for path in sorted((root / "chapters").glob("*.ipynb"))]
    names = set()
    for text in wanted:
        stem = Path(text).name.removesuffix(".ipynb").lower()
        matches = [
            chapter.name
            for chapter in chapters
            if stem.lstrip("0") in (name := chapter.name.lstrip("0").lower(), name.split("-")[0])
            or stem == chapter.name.partition("-")[2]
        ]
        if not matches:
            known = ", ".join(chapter.name for chapter in chapters)
            raise UserError(f"There is no chapter {text!r}. Give a number or a name from: {known}.")
        names.update(matches)
    chosen = [chapter for chapter in chapters if chapter.name in names or not wanted]
    return sorted(chosen, key=lambda chapter: chapter.runs_last)


def check_parameter_names(chapters: Sequence[Chapter], overrides: Mapping[str, str]) -> None:
    known = sorted({name for chapter in chapters for name in chapter.defaults} - {"out"})
    if "out" in overrides:
        raise UserError("Give the output folder as --out DIR. The parameter out is for papermill.")
    closed = [
        c.name for c in chapters if "datasets" in c.defaults and "extra_methods" not in c.defaults
    ]
    if closed and ":" in overrides.get("datasets", ""):
        raise UserError(f"{closed[0]} takes bundled data sets only. Name the chapters to run.")
    for name in overrides:
        if name not in known:
            guess = "".join(f" Did you mean {near}?" for near in get_close_matches(name, known, 1))
            raise UserError(
                f"No chosen chapter has a parameter {name!r}.{guess} "
                f"They have: {', '.join(known) or 'none'}."
            )
