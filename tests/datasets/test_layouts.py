"""Headers, quotes and encodings that real exports have."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

from thesislib.datasets import TableError, read_table
from thesislib.datasets.tables import limits

ROWS = "".join(f"{20 + k % 7},{np.sin(k):.2f},{'ab'[k % 2]}\n" for k in range(20))
QUESTIONS = "How old are you?,Your score,Which group?\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{k}""}}"' for k in range(3)) + "\n"


@pytest.mark.parametrize(
    "header",
    [
        "About you,,Answer\nage,score,kind\n",
        "age,score,kind\nyears,points,\n",
        f"age,score,kind\n{QUESTIONS}",
        f"age,score,kind\n{QUESTIONS}{IMPORT_IDS}",
    ],
)
def test_a_header_of_several_rows(save, header):
    expected = read_table(save(f"age,score,kind\n{ROWS}"), "kind")
    table = read_table(save(header + ROWS), "kind")
    np.testing.assert_array_equal(table.X, expected.X)
    assert table.y.tolist() == expected.y.tolist()
    one_row = header + ROWS.splitlines()[0]
    np.testing.assert_array_equal(table.read_rows(save(one_row)), expected.X[:1])


def test_a_header_whose_names_also_occur_as_values(save):
    rows = "".join(
        f"{k},{('home', 'away')[k % 2]},{('kind', 'other')[k % 3 > 0]}\n" for k in range(12)
    )
    assert len(read_table(save(f"score,home,kind\n{rows}"), "kind").y) == 12


def test_a_csv_that_begins_like_parquet(save):
    assert list(read_table(save(f"PAR1,score,kind\n{ROWS}"), "kind").X) == ["PAR1", "score"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [('"two\nlines"', "two lines"), ('"a \\"b\\", c"', 'a "b", c'), ("'a, b'", "a, b")],
)
def test_each_way_of_quoting(save, written, meant):
    rows = "".join(f"{k},{written if k % 3 else 'plain'},{'ab'[k % 2]}\n" for k in range(12))
    table = read_table(save(f"x,note,kind\n{rows}"), "kind")
    assert table.X["note"][:2].tolist() == ["plain", meant]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Größe Qualität élevé défaut"),
        ("cp1250", "Wysokość Jakość średnia błędna"),
        ("cp1251", "Высота Качество среднее плохое"),
        ("cp1253", "Ύψος Ποιότητα μέτρια κακή"),
        ("cp1254", "Ağırlık Sınıf düşük yüksek"),
        ("cp1256", "الارتفاع الجودة متوسط ضعيف"),
        ("cp932", "高さ 品質 ふつう 不良"),
        ("cp949", "높이 품질 보통 불량"),
        ("gbk", "高度 质量 中等 不合格"),
    ],
)
def test_the_code_pages_of_windows(save, encoding, words):
    feature, target, *labels = words.split()
    frame = pd.DataFrame({feature: np.sin(np.arange(30)).round(2), target: labels * 15})
    path = save(frame.to_csv(index=False).encode(encoding))
    table = read_table(path, target)
    assert list(table.X) == [feature] and table.y.tolist() == labels * 15
    with pytest.raises(TableError, match=r"no column 'size'.*The encoding \S+ is a guess"):
        read_table(path, "size")


def test_a_formatted_empty_cell_far_away_does_not_count(tmp_path):
    book = openpyxl.Workbook()
    for line in f"age,score,kind\n{ROWS}".splitlines():
        book.active.append(line.split(","))
    book.active["XFD1000000"].font = Font(bold=True)
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx", "kind").X.shape == (20, 2)


def test_the_limit_counts_each_repeat_of_a_string_in_parquet(save, monkeypatch):
    frame = pd.DataFrame({"text": ["x" * 1000, "y" * 1000] * 500, "kind": ["a", "b"] * 500})
    content = frame.to_parquet()
    monkeypatch.setitem(limits.LIMITS, "bytes", 10 * len(content))
    with pytest.raises(TableError, match="past the limit"):
        read_table(save(content, ".parquet"), "kind")


def test_blocks_of_columns_under_one_heading_may_change_places(save):
    rows = "".join(f"{k % 3},{k % 5},{k % 7},{k % 4},{'ab'[k % 2]}\n" for k in range(20))
    table = read_table(save(f"Before,,After,,kind\nx,z,x,z,\n{rows}"), "kind")
    rows_read = table.read_rows(save("After,,Before,\nx,z,x,z\n3,4,1,2\n"))
    assert rows_read.iloc[0].to_dict() == {"Before x": 1, "Before z": 2, "After x": 3, "After z": 4}


@pytest.mark.parametrize(
    ("line", "is_data"),
    [
        ("Totale,600,120,20", False),
        ("North total,600,120,", False),
        (",600,120,Total", False),
        ("Dim sum,25,0.5,a", True),
    ],
)
def test_a_total_is_no_row_but_a_name_like_one_is(save, line, is_data):
    rows = "".join(f"n{k},{row}\n" for k, row in enumerate(ROWS.splitlines()))
    table = read_table(save(f"name,age,score,kind\n{rows}{line}\n"), "kind")
    assert len(table.y) == 20 + is_data
