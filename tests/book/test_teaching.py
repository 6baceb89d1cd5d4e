"""What a chapter gives a reader to try: exercises, and lines for their own data."""

import re
import shlex

import pytest

from thesisbook.build import notebooks
from thesisbook.build.chapters import chapter_number, find_chapters
from thesislib.cli import main
from thesislib.datasets._location import PROJECT_ROOT

WITH_EXERCISES = find_chapters(PROJECT_ROOT, ["2", "3", "4", "5", "6", "9", "11", "13"])
WITH_A_METHOD = [*WITH_EXERCISES, *find_chapters(PROJECT_ROOT, ["6b", "7", "10", "12"])]


def name_of(chapter):
    return chapter.name


@pytest.mark.parametrize("chapter", WITH_EXERCISES, ids=name_of)
def test_three_exercises_have_folded_solutions_that_run_alone(chapter, capsys):
    cells = notebooks.read(chapter.path).cells
    tasks = [row for row, cell in enumerate(cells) if "### Exercise " in cell.source]
    assert len(tasks) >= 3
    for number, row in enumerate(tasks, start=1):
        task, words, code = cells[row : row + 3]
        assert f"### Exercise {chapter_number(chapter.name)}.{number}: " in task.source
        labels = [cell.metadata.get(notebooks.FOLDED) for cell in (task, words, code)]
        assert labels == [None, "Solution", "Solution"]
        exec(code.source, {})
        assert capsys.readouterr().out.count("\n") == code.outputs[0].text.count("\n")


@pytest.mark.whole_job
@pytest.mark.parametrize("chapter", WITH_A_METHOD, ids=name_of)
def test_the_lines_for_your_own_data_run_as_pasted(chapter, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(cell.source for cell in notebooks.read(chapter.path).cells)
    _, section = text.split("## On your own data\n")
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", section.partition("\n## ")[0])
    for language, lines in blocks:
        if language == "python":
            exec(lines, {})
        else:
            for program, *arguments in map(shlex.split, lines.splitlines()):
                assert program == "thesislib" and main(arguments) == 0
    assert capsys.readouterr().out
