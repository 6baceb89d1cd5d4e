"""Finding chapters by name, and working out the parameters of a run.

A notebook says how to run it in its metadata, under the key ``thesislib``. Every entry is optional::

    "quick": {"repeats": 1},
    "downloads": ["office"],
    "minutes": 4,
    "slice": {"parameters": {"datasets": ["glass"]}, "rows": [{"dataset": "glass"}]}

The notebook's defaults give the *full protocol*, the experiment as it was published. ``quick`` has
the parameters of the *quick profile*, a shorter run. If only a few cells need the ``downloads``, put
that entry in their own metadata, and nbval skips just those cells. ``minutes`` lets the longest
chapters start first.

A chapter of over two minutes should have a ``slice``: parameters that cut out a part of the full
protocol, and the labels of the result rows that must stay the same. CI runs the slice in place of
the whole chapter.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from thesisbook.build import notebooks
from thesisbook.build.parameters import Parameters, defaults_of, read_parameters
from thesislib.exceptions import UserError

# The chapters' names for a number of repeats. More of them is still the full protocol.
_REPEAT_PARAMETERS = ("repeats", "runs", "side_runs")


def chapter_number(name: str) -> str:
    """What a reader calls a chapter: "4" for 04-weighted-decoding, and likewise "6b" or "B"."""
    return name.partition("-")[0].lstrip("0")


@dataclass(frozen=True)
class Chapter:
    """A notebook in ``chapters/``, and what its ``thesislib`` metadata says about running it."""

    path: Path
    defaults: Parameters  # the full protocol
    quick: Parameters  # what the quick profile changes
    downloads: list[str]  # the data sets without which it cannot run
    section_downloads: list[str]  # those that only some cells need
    runs_last: bool  # whether it sums up the other chapters
    minutes: float  # roughly how long the full protocol takes on one core

    @classmethod
    def read(cls, path: Path) -> "Chapter":
        notebook = notebooks.read(path)
        metadata = notebooks.notes(notebook)
        return cls(
            path,
            defaults_of(notebook),
            quick=dict(metadata.get("quick", {})),
            downloads=metadata.get("downloads", []),
            section_downloads=[
                name for cell in notebook.cells for name in cell.metadata.get("downloads", [])
            ],
            runs_last=metadata.get("runs_last", False),
            minutes=metadata.get("minutes", 1),
        )

    @property
    def name(self) -> str:
        return self.path.stem

    def parameters(self, quick: bool, overrides: Mapping[str, str]) -> Parameters:
        """Return the parameters of a run that differ from the full protocol."""
        profile = self.quick if quick else {}
        return self.changes(profile | read_parameters(overrides, self.defaults))

    def changes(self, values: Parameters) -> Parameters:
        """Pick the parameters that differ from their defaults. The output folder does not count."""
        return {
            name: value
            for name, value in values.items()
            if name != "out" and name in self.defaults and value != self.defaults[name]
        }

    def is_quick(self, changes: Parameters) -> bool:
        """Whether a run is exactly the quick profile."""
        return changes == self.parameters(quick=True, overrides={})

    def is_full(self, changes: Parameters) -> bool:
        """Whether a run is the full protocol, with any seed and any further repeats.

        Only such a run can judge a claim of the publication.
        """
        return all(
            name == "seed" or (name in _REPEAT_PARAMETERS and value > self.defaults[name])
            for name, value in changes.items()
        )


def _is_called(name: str, text: str) -> bool:
    """Whether ``text`` refers to the chapter ``name``.

    It may give the chapter's number, its name with or without the number, or its file.
    """
    name = name.lower().lstrip("0")
    number, _, words = name.partition("-")
    stem = Path(text).name.removesuffix(".ipynb").lower()
    return stem == words or stem.lstrip("0") in (name, number)


def find_chapters(root: Path, wanted: Sequence[str] = ()) -> list[Chapter]:
    """Return the chapters named by number, name or file, in running order; all by default."""
    paths = sorted(root.glob("chapters/*.ipynb"))
    for text in wanted:
        if not any(_is_called(path.stem, text) for path in paths):
            names = ", ".join(path.stem for path in paths)
            raise UserError(f"There is no chapter {text!r}. Give a number or a name from: {names}.")
    if wanted:
        paths = [path for path in paths if any(_is_called(path.stem, text) for text in wanted)]
    return sorted(map(Chapter.read, paths), key=lambda chapter: chapter.runs_last)


def check_overrides(chapters: Sequence[Chapter], overrides: Mapping[str, str]) -> None:
    """Refuse a ``-p NAME VALUE`` that none of the chapters has, or a file that one cannot take."""
    if "out" in overrides:
        raise UserError("Give the output folder as --out DIR. The parameter out is for papermill.")
    for chapter in chapters:
        is_bundled_only = "datasets" in chapter.defaults and "extra_methods" not in chapter.defaults
        if is_bundled_only and ":" in overrides.get("datasets", ""):
            raise UserError(
                f"{chapter.name} takes bundled data sets only. Name the chapters to run."
            )
    known = sorted({name for chapter in chapters for name in chapter.defaults} - {"out"})
    for name in overrides:
        if name not in known:
            matches = get_close_matches(name, known, n=1)
            hint = f" Did you mean {matches[0]}?" if matches else ""
            raise UserError(
                f"No chosen chapter has a parameter {name!r}.{hint} "
                f"They have: {', '.join(known) or 'none'}."
            )
