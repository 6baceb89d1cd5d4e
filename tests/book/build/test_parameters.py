import pytest

from thesisbook.build.chapters import find_chapters
from thesisbook.build.run import Run
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.exceptions import UserError


@pytest.mark.parametrize(
    ("number", "name", "text"),
    [
        ("4", "seed", "-1"),
        ("6", "seed", str(2**40)),
        ("4", "folds", "1"),
        ("4", "ridge", "nan"),
        ("3", "ridges", "1,0"),
        ("3", "datasets", ""),
        ("3", "datasets", "irises"),
        ("6", "source_share", "2"),
        ("6", "sources", "iris"),
        ("7", "all_arrays", "perhaps"),
        ("9", "runs", "0"),
        ("10", "example", "absent"),
    ],
)
def test_a_bad_value_is_named_before_anything_runs(number, name, text):
    (chapter,) = find_chapters(PROJECT_ROOT, [number])
    with pytest.raises(UserError, match=f"parameter {name} "):
        chapter.parameters(quick=False, overrides={name: text})
    with pytest.raises(UserError, match=f"parameter {name} "):
        Run(chapter.name, chapter.defaults | {name: text})


def test_papermills_values_get_the_types_of_the_defaults():
    namespace = {"datasets": "iris, glass", "ridges": 5, "repeats": 2, "extra_methods": {}}
    Run("03-instance-decompositions", namespace)
    assert namespace == {
        "datasets": ["iris", "glass"],
        "ridges": [5.0],
        "repeats": 2,
        "extra_methods": {},
    }
