"""Appendix B: unstated choices that would explain where we miss the published numbers.

Such a choice is a *reading* of the publication. A *cell* is one published number, and a *block* is a
set of cells that one reading might explain. ``search`` chooses and tests readings. ``ensembles`` and
``adaptation`` compute cells under a reading, which they take as keywords.
"""

from thesisbook.experiments.as_probably_run import adaptation, ensembles, search

__all__ = ["adaptation", "ensembles", "search"]
