"""New rows are read by the choices that were made for the training file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thesislib.datasets import TableError, read_table
from thesislib.datasets.tables import body

CASES = Path(__file__).with_name("cases")
NEW = pd.read_csv(CASES / "loans-new.csv", dtype=str)
DAYS = np.array(["2022-04-03", "2022-06-05", "2022-02-01", "2022-08-07"], "datetime64[D]")
EXPECTED = pd.DataFrame(
    {
        "income": [5400, 950, 4100.5, np.nan],
        "paid late": [0.0, 0.0, 1.0, 1.0],
        "home": pd.Series(["Rent"] * 4, dtype=object),
        "opened": DAYS.astype(float),
    }
)


@pytest.fixture(scope="module")
def loans():
    return read_table(CASES / "loans.csv", "decision")


CELLS = {
    "number": st.floats(-1e6, 1e6).map("{:.3f}".format),
    "german": st.floats(0, 1e5).map(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,"))),
    "money": st.floats(0, 1e5).map("${:,.0f}".format),
    "share": st.integers(0, 100).map("{}%".format),
    "lab": st.integers(0, 99).map(str) | st.sampled_from(["<5", "see note"]),
    "date": st.dates().map("{:%d/%m/%Y}".format),
    "flag": st.sampled_from(["Yes", "no", "TRUE"]),
    "word": st.sampled_from(["Rent", "rent", "Own", "NA", "EU", "+", "-", "1,2", "é ü"]),
}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.lists(st.sampled_from(list(CELLS)), max_size=5), st.sampled_from(",;\t|"))
def test_the_training_file_reads_as_its_own_table(tmp_path_factory, data, kinds, separator):
    frame = pd.DataFrame({"x": np.sin(np.arange(24)).round(2), "label": ["a", "b"] * 12})
    for k, kind in enumerate(kinds):
        cell = CELLS[kind] | st.sampled_from(["", "?"]) if k % 2 else CELLS[kind]
        frame[f"{kind} {k}"] = data.draw(st.lists(cell, min_size=24, max_size=24))
    path = tmp_path_factory.getbasetemp() / "drawn.csv"
    frame.to_csv(path, sep=separator, index=False)
    table = read_table(path, "label")
    pd.testing.assert_frame_equal(table.read_rows(path), table.X)


@pytest.mark.parametrize(
    "name", ["censored.csv", "context.xlsx", "date.arff", "row-names.txt", "us-times.csv"]
)
def test_so_does_each_format(name):
    table = read_table(CASES / name, "species")
    pd.testing.assert_frame_equal(table.read_rows(CASES / name), table.X)


def test_unlabelled_rows_come_back_and_a_total_does_not(save):
    path = save("x,z,label\n" + "1,5,a\n2,6,b\n" * 5 + "3,7,\nTotal,62,\n")
    with pytest.warns(UserWarning, match="no data"):
        assert read_table(path, "label").read_rows(path)["z"].tolist() == [5, 6] * 5 + [7]


@pytest.mark.filterwarnings("error")
def test_four_rows_however_they_are_saved(loans, save, tmp_path, monkeypatch):
    typed = NEW.assign(
        income=EXPECTED["income"], opened=DAYS, **{"paid late": [False, False, True, True]}
    )
    typed.to_excel(tmp_path / "new.xlsx", index=False, startrow=2)
    files = [
        CASES / "loans-new.csv",
        save(NEW.iloc[:, ::-1].assign(extra=1), sep=";"),
        save(
            NEW.drop(columns="id").rename(columns=lambda name: name.upper().replace(" ", "_")),
            sep="\t",
        ),
        save(f"New loans\n\n{NEW.to_csv(index=False)}".encode("utf-16")),
        save(typed.to_parquet(), ".parquet"),
        tmp_path / "new.xlsx",
    ]
    for path in files:
        pd.testing.assert_frame_equal(loans.read_rows(path), EXPECTED)
    pd.testing.assert_frame_equal(loans.read_rows(save(NEW[:1])), EXPECTED[:1])
    monkeypatch.setattr(body, "CELLS_PER_CHUNK", 1)
    many = pd.concat([EXPECTED] * 40, ignore_index=True)
    pd.testing.assert_frame_equal(loans.read_rows(save(pd.concat([NEW] * 40))), many)
    with pytest.raises(TableError, match="Data row 161 "):
        loans.read_rows(save(pd.concat([*[NEW] * 40, NEW.assign(income="lots")])))


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("income", "lots"),
        ("income", "€950.00"),
        ("income", "12%"),
        ("income", "<5"),
        ("income", "950,5"),
        ("opened", "12/25/2021"),
        ("opened", "44197"),
        ("paid late", "maybe"),
    ],
)
def test_a_value_that_does_not_fit_is_named(loans, save, column, cell):
    changed = NEW.copy()
    changed.loc[1, column] = cell
    with pytest.raises(TableError, match=f"Data row 2 has “{cell}” in the column “{column}”"):
        loans.read_rows(save(changed))


def test_a_missing_or_doubled_column_and_an_empty_file_are_named(loans, save):
    with pytest.raises(TableError, match=r"lacks columns.*“income”, “home”"):
        loans.read_rows(save(NEW.drop(columns=["home", "income"])))
    with pytest.raises(TableError, match="more than one column 'home'"):
        loans.read_rows(save(NEW.rename(columns={"id": "home"})))
    with pytest.raises(TableError, match="no rows"):
        loans.read_rows(save(NEW[:0]))


def test_a_new_category_is_named(loans, save):
    with pytest.warns(UserWarning, match="“home” has values that training did not have: “Boat”"):
        assert loans.read_rows(save(NEW.assign(home="Boat")))["home"][0] == "Boat"
    with pytest.warns(UserWarning, match="nothing but missing values: “income”"):
        assert set(loans.read_rows(save(NEW.assign(home="RENT.", income="")))["home"]) == {"Rent"}


def test_the_decimal_mark_of_a_few_rows(save):
    def train(cells, **options):
        frame = pd.DataFrame({"x": cells * 5, "z": [1, 2] * 5, "label": ["a", "b"] * 5})
        return read_table(save(frame, **options), "label")

    german = train(["1.234,5", "7,25"], sep=";")
    english = train(["1.5", "7.25"])
    assert german.read_rows(save("x;z\n1.234;1\n"))["x"][0] == 1234
    typed = pd.DataFrame({"x": [1.234], "z": [1]}).to_parquet()
    assert german.read_rows(save(typed, ".parquet"))["x"][0] == 1.234
    with pytest.warns(UserWarning, match="decimal mark is a comma"):
        assert english.read_rows(save("x;z\n1,234;1\n2,5;1\n"))["x"].tolist() == [1.234, 2.5]
    with pytest.raises(TableError, match="“1,234”"):
        english.read_rows(save("x;z\n1,234;1\n"))


def test_dates_that_a_spreadsheet_made_local(save):
    table = read_table(save("day,label\n" + "1970-01-02,a\n1970-01-03,b\n" * 5), "label")
    assert table.read_rows(save("day\n13/01/1970\n02/01/1970\n"))["day"].tolist() == [12, 1]
    with pytest.raises(TableError, match="“02/01/1970”"):
        table.read_rows(save("day\n02/01/1970\n"))


def test_with_no_header_the_labels_may_be_there_or_not(save):
    table = read_table(save("1,a,5\n2,b,7\n" * 5), 1, header=False)
    for content in ("3,9\n", "3,?,9\n"):
        assert table.read_rows(save(content)).to_numpy().tolist() == [[3, 9]]
    with pytest.raises(TableError, match="It has 4 columns"):
        table.read_rows(save("1,2,3,4\n"))


def test_a_given_encoding_serves_later_files_unless_they_are_unicode(save):
    text = "вид,label\n" + "кот,a\nпёс,b\n" * 5
    table = read_table(save(text.encode("cp1251")), "label", encoding="cp1251")
    for encoding in ("cp1251", "utf-8"):
        pd.testing.assert_frame_equal(table.read_rows(save(text.encode(encoding))), table.X)


@pytest.fixture
def people(save):
    return read_table(save("age,pay,city,label\n" + "30,100,Rome,a\n40,200,Oslo,b\n" * 5), "label")


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (",,\n40,200,Oslo\n", "Lines that are no data.*: 1"),
        ("age,pay,city\n", "Repeats of the header"),
        ("Source: a survey\n", "Lines that are no data.*: 1"),
        ("40,200\n", "end early"),
    ],
)
def test_no_new_row_is_skipped_or_mended_in_silence(people, save, rows, warning):
    with pytest.warns(UserWarning, match=warning):
        people.read_rows(save("age,pay,city\n30,100,Rome\n" + rows))


@pytest.mark.parametrize(
    ("rows", "cause"), [("30,1,200,Rome\n", "more cells"), ('30,100,"Rome\n40\n', "quote")]
)
def test_a_slip_in_one_new_row_shifts_nothing(people, save, rows, cause):
    with pytest.raises(TableError, match=cause):
        people.read_rows(save("age,pay,city\n" + rows))


def test_a_thousandfold_doubt_is_named(save):
    german = read_table(save("x;z;label\n" + "1.234,5;1;a\n2,5;2;b\n" * 5), "label")
    with pytest.warns(UserWarning, match="“2.125” in the column “x” was read as 2125"):
        german.read_rows(save("x,z\n2.125,3\n"))


def test_new_rows_under_headings_that_are_numbers_or_none(save):
    spectra = read_table(save("450,550,650,y\n" + "1,2,3,a\n4,5,6,b\n" * 5), "y")
    assert spectra.read_rows(save("650,450,550\n9,7,8\n")).to_numpy().tolist() == [[7, 8, 9]]
    bare = read_table(save("1,5,6,7\n2,8,9,4\n" * 5), 0, header=False)
    X = bare.read_rows(save("1,2,,\n1,2.5,3,\n"))
    np.testing.assert_equal(X.to_numpy(), [[2, np.nan, np.nan], [2.5, 3, np.nan]])
