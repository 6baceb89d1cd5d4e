"""Each heavy chapter re-runs a part of its full protocol, which must give the stored values.

A chapter names that part under ``slice`` in its metadata: the ``parameters`` that cut it out, and
the labels of the ``rows`` of its results that do not depend on what was cut away.
"""

import nbformat
import pytest

from tests.support import kernels
from thesisbook.build.chapters import find_chapters
from thesisbook.build.record import read_outputs
from thesisbook.build.variables import OUT
from thesisbook.build.verification import compare_results, read_run
from thesisbook.results import select
from thesislib.datasets import downloads
from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT

HEAVY = {
    chapter.name: (chapter, notes["slice"])
    for chapter in sorted(find_chapters(PROJECT_ROOT), key=lambda chapter: -chapter.minutes)
    if "slice" in (notes := nbformat.read(chapter.path, 4).metadata.get("thesislib", {}))
}


@pytest.mark.slice
@pytest.mark.parametrize("name", HEAVY)
def test_a_slice_of_the_full_protocol_gives_the_stored_values(name, tmp_path):
    chapter, part = HEAVY[name]
    if reason := downloads.why_unavailable(chapter.downloads):
        pytest.skip(reason)
    variables = {OUT: str(tmp_path)}
    if folder := downloads.given_folder():
        variables[downloads.FOLDER_VARIABLE] = str(folder)
    kernels.execute(chapter.path, part["parameters"], tmp_path, variables)

    fresh = read_run(name, read_outputs(name, tmp_path))
    stored = read_run(name, read_outputs(name, DATA_FOLDER))
    compared = compare_results(name, fresh, stored)
    for labels in part["rows"]:
        values = select(compared, **labels)
        assert len(values), f"No result has the labels {labels}."
        assert values["matches"].all(), values[~values["matches"]].to_string()
