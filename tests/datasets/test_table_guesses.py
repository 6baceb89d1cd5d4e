"""A guess never merges or drops what the file keeps apart. Each is noted, and can be overruled."""

import bz2
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from thesislib.datasets import TableError, read_table

CASES = Path(__file__).with_name("cases")
RNG = np.random.default_rng(0)
BASE = pd.DataFrame({"x": RNG.normal(size=60).round(2), "species": ["cat", "dog"] * 30})


def case(name, target="species", **options):
    return read_table(CASES / name, target, **options)


def said(table):
    return " ".join(table.notes)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("case-labels.arff", {"bit", "bIt", "bet", "bEt"}),
        ("dose-labels.csv", {"1", "10", "100", "1,000", "10,000"}),
        ("sign-labels.csv", {"+", "-"}),
        ("region-labels.csv", {"NA", "EU", "AS"}),
        ("code-labels.csv", {f"{a}.{b}" for a in range(1, 6) for b in (1, 2, 3)}),
        ("range.arff", {"oak", "elm", "ash"}),
    ],
)
def test_labels_are_taken_as_written(name, classes):
    assert set(case(name).y) == classes


@pytest.mark.parametrize(
    "labels",
    [["hid", "hId"], ["1.1", "1.10"], ["01", "1"], ["a", "a."], ["None", "null"], ["m²", "m2"]],
)
def test_two_common_spellings_are_two_classes_or_categories(save, labels):
    table = read_table(save(BASE.assign(species=labels * 30, word=["x", *labels] * 20)), "species")
    assert table.y.tolist() == labels * 30
    assert table.X["word"].nunique(dropna=False) == 3


@pytest.mark.parametrize("slip", ["Rent.", "Ｒｅｎｔ"])
def test_a_slip_that_is_not_merged_is_named(save, slip):
    table = read_table(save(BASE.assign(home=[slip, *["Rent", "Own"] * 29, "Own"])), "species")
    assert table.X["home"][0] == slip and any(slip in note for note in table.notes)


def test_a_rare_spelling_is_merged_with_a_note_unless_kept_or_declared(save):
    frame = BASE.assign(
        species=["Cat", *BASE["species"][1:]], home=["rent", *["Rent", "Own"] * 29, "Own"]
    )
    table = read_table(save(frame), "species")
    assert table.y[0] == "cat" and table.X["home"][0] == "Rent"
    assert "“Cat”" in said(table) and "“rent”" in said(table)
    assert read_table(save(frame), "species", keep="home").X["home"][0] == "rent"
    declared = read_table(save(frame.to_parquet(), ".parquet"), "species")
    assert set(declared.y) == {"Cat", "cat", "dog"}


def test_the_na_of_r_is_no_label_unless_kept(save):
    path = save(BASE.assign(species=["cat", "dog", "NA"] * 20))
    table = read_table(path, "species")
    assert len(table.y) == 40 and "--keep" in said(table)
    assert read_table(path, "species", keep=["species"]).y.nunique() == 3


def test_a_target_like_age_gets_a_warning_and_numbered_classes_do_not(save):
    frame = pd.DataFrame({"x": RNG.normal(size=780), "letter": np.arange(780) % 26})
    path = save(frame.assign(age=RNG.integers(18, 70, 780)))
    with pytest.warns(UserWarning, match="looks like a quantity"):
        read_table(path, "age")
    assert "Warning" not in said(read_table(path, "letter"))


def test_a_header_of_numbers_loses_no_rows():
    assert case("numbered-header.csv", "3").X.shape == (300, 3)


def test_a_file_with_no_header(save):
    words = save(BASE.assign(z=BASE["x"] * 2), header=False)
    for path, target in ((CASES / "headerless.data", "9"), (words, "cat"), (words, "species")):
        with pytest.raises(TableError, match="no header"):
            read_table(path, target)
    table = case("headerless.data", 9, header=False)
    expected = pd.read_csv(CASES / "headerless.data", header=None)
    assert table.y.tolist() == expected[9].astype(str).tolist()
    np.testing.assert_equal(table.X.to_numpy(), expected.iloc[:, :9].to_numpy())
    assert case("headerless.data", "-1", header=False, drop="0,1").X.shape == (200, 7)
    with pytest.raises(TableError, match="0 to 9"):
        case("headerless.data", 10, header=False)


def test_a_label_is_not_taken_for_the_header(save):
    with pytest.raises(TableError, match="no column 'cat'"):
        read_table(save(BASE), "cat")


def test_identifiers(save):
    assert {"Air quality index", "NO", "Glycemic_Index"} < set(case("index-names.csv").X)
    table = case("sorted-ids.csv")
    assert list(table.X) == ["weight", "height"] and "“Customer number”" in said(table)
    table = case("sorted-ids.csv", keep=["customer number"], drop=["height"])
    assert list(table.X) == ["Customer number", "weight"]
    frame = BASE.assign(
        serial=np.arange(1000, 1060),
        # The order of a file is no evidence.
        salary=np.sort(RNG.permutation(10**5)[:60]),
        day=pd.date_range("2020-01-01", periods=60),
    )
    assert list(read_table(save(frame), "species").X) == ["x", "salary", "day"]


def test_lists_bounds_and_times(save):
    assert {"1,2", "2,3", "3"} <= set(case("multi-select.csv").X["multi"])
    alone = save(BASE.assign(x=["1", "1,2", "2,3"] * 20))
    assert read_table(alone, "species").X["x"][1] == "1,2"
    decimals = save(BASE.assign(x=[1, 1.2, 2.3] * 20), sep=";", decimal=",")
    assert read_table(decimals, "species").X["x"][1] == 1.2
    table = case("censored.csv")
    assert table.X["cens"][:2].tolist() == [4.5, 1000.58]
    bands = save(BASE.assign(x=["<30", ">30", "30"] * 20))
    assert read_table(bands, "species").X["x"].nunique() == 3
    assert np.diff(case("us-times.csv").X["ustime"][:2]) * 24 * 60 == pytest.approx(61)
    evening = BASE.assign(x=["13.1.1970 6:00 PM", "2.1.1970 12:00 AM"] * 30)
    assert read_table(save(evening), "species").X["x"][:2].tolist() == [12.75, 1]


def test_letters_are_no_yes_and_no_and_signs_no_missing_values(save):
    frame = BASE.assign(
        acid=list("YTNF") * 15, rhesus=["+", "-", ""] * 20, zone=["NA", "EU", ""] * 20
    )
    assert read_table(save(frame), "species").X.nunique()[1:].tolist() == [4, 2, 2]


def test_parquet_types_are_believed(save):
    frame = BASE.assign(
        code=["007", "7", "NA"] * 20,
        answer=["yes", "no"] * 30,
        flag=pd.array([True, False, None] * 20),
        single=np.float32([0.1, 0.2] * 30),
        when=pd.to_datetime(["1970-01-02 12:00", "1970-01-03 00:00"] * 30, utc=True),
        species=[1.0, 2.0, np.nan] * 20,
    )
    table = read_table(save(frame.to_parquet(), ".parquet"), "species")
    assert table.X.iloc[0, 1:].tolist() == ["007", "yes", 1, 0.1, 1.5]
    assert table.y.tolist() == ["1", "2"] * 20


ARFF = """% a comment
@relation 'a b'
@ATTRIBUTE\t'a b'\tINTEGER [0,9] % a range
@attribute when date "dd/MM/yyyy HH:mm"
@attribute note string
@attribute species{ 'it\\'s',
   dog }
@data
"""
ROWS = "1.5,\t'02/01/1970 12:00', 'a, b', 'it\\'s', {2} % weighed\n? ? 007 dog,\n{2 x}\n"


def test_arff_as_weka_reads_it(save):
    table = read_table(save(ARFF + ROWS * 5, ".arff"), "species")
    expected = pd.DataFrame(
        {"a b": [1.5, np.nan, 0], "when": [1.5, np.nan, 0], "note": ["a, b", "007", "x"]}
    )
    pd.testing.assert_frame_equal(table.X[:3], expected, check_dtype=False)
    assert table.y[:3].tolist() == ["it's", "dog", "it's"] and "weights" in said(table)
    assert case("date.arff").X["b"][0] == np.datetime64("2020-01-01").astype(int)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,?,a,cow", "'cow' is not among"),
        ("1,?,a", "3 values for 4"),
        ("one,?,a,dog", "'one'"),
        ("1,?,'a,dog", "quote"),
    ],
)
def test_an_error_in_arff_names_its_line(save, line, cause):
    with pytest.raises(TableError, match=f"Line 12 .*{cause}"):
        read_table(save(f"{ARFF}{ROWS}{line}\n", ".arff"), "species")


def test_row_names_and_stray_cells(tmp_path):
    assert (
        list(case("row-names.txt").X)
        == list(case("context.xlsx").X)
        == ["amount", "count", "weight"]
    )
    assert len(case("stray-cell.xlsx", "y").y) == 60
    book = openpyxl.Workbook()
    book.active["A1"] = "species"
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(TableError, match="XFD1048576"):
        read_table(tmp_path / "far.xlsx", "species")


def test_an_encoding_is_named_and_can_be_given(save):
    assert "Windows-1251 is a guess" in said(case("cyrillic.csv"))
    assert all("а" <= label[0] <= "я" for label in case("cyrillic.csv", encoding="cp1251").y)
    late = BASE.to_csv(index=False) + "1,cat\n" * 50_000 + "1,élan\n" * 5
    for encoding in ("utf-8", "cp1252"):
        assert read_table(save(late.encode(encoding)), "species").y.iloc[-1] == "élan"
    for encoding, cause in (
        ("utf-8", "not text in utf-8"),
        ("klingon", "unknown encoding: klingon"),
    ):
        with pytest.raises(TableError, match=cause):
            case("cyrillic.csv", encoding=encoding)


def test_other_formats_are_refused_as_what_they_are(save):
    for suffix in (".jsonl", ".ZIP", ".html"):
        with pytest.raises(TableError, match=f"type {suffix.lower()} are not read"):
            read_table(save((CASES / "rows.jsonl").read_bytes(), suffix), "species")
    with pytest.raises(TableError, match="bzip2"):
        read_table(save(bz2.compress(BASE.to_csv().encode())), "species")


def test_groups_are_no_feature_and_roles_do_not_clash(save):
    path = save(BASE.assign(patient=[f"p{k // 2}" for k in range(60)]))
    table = read_table(path, "species", groups="Patient")
    assert list(table.X) == ["x"] and table.groups.nunique() == 30
    for options in ({"groups": "species"}, {"drop": "species"}, {"keep": "x", "drop": "x"}):
        with pytest.raises(TableError, match="two roles"):
            read_table(path, "species", **options)


@pytest.mark.parametrize(
    ("codes", "separator"),
    [
        (["1.1", "1.10", "2"], ","),
        (["1", "2", "None"], ","),
        (["1", "1,2", "2,3"], ";"),
    ],
)
def test_numbers_that_may_be_codes_are_noted_and_can_be_kept(save, codes, separator):
    path = save(BASE.assign(x=[1, 2] * 30, code=codes * 20), sep=separator)
    assert "“code” is read as numbers, though" in said(read_table(path, "species"))
    assert read_table(path, "species", keep="code").X["code"][:3].tolist() == codes


def test_grades_halves_and_capitals(save):
    frame = BASE.assign(x=["1,5", "2,5", "4"] * 20, grade=["1", "1-", "2"] * 20)
    table = read_table(save(frame.assign(species=["LOW", "HIGH", "NA"] * 20), sep="\t"), "species")
    assert table.X[:2].to_numpy().tolist() == [[1.5, "1"], [2.5, "1-"]] and table.y.nunique() == 2


def test_a_code_book_and_lines_about_the_file_are_not_the_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        codes = pd.DataFrame({"Variable": ["x", "species"], "Meaning": ["size", "the animal"]})
        codes.to_excel(book, sheet_name="Codes", index=False)
        BASE.assign(z=[1, 2] * 30).to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Target"
        book.sheets["Data"]["B1"] = "species"
    assert list(read_table(tmp_path / "book.xlsx", "species").X) == ["x", "z"]


def test_write_table_with_an_id_and_an_escaped_quote(save):
    rows = "".join(f'"{k}" {k + 50} "{k % 2}\\" pan" "{"ab"[k % 2]}"\n' for k in range(12))
    assert read_table(save('"id" "size" "species"\n' + rows), "species").X["size"][1] == '1" pan'
