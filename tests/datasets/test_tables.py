"""Each way of saving a table must read like the clean file."""

import gzip

import numpy as np
import pandas as pd
import pytest

from thesislib.datasets import TableError, read_table
from thesislib.datasets.tables import limits

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "weight": RNG.normal(1500, 900, 30).round(2),
        "town": RNG.choice(["Köln", "Paris, TX", "None"], 30),
        "kind": np.repeat(["élevé", "low", "mid"], 10),
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
ARFF = (
    "% a comment\n@RELATION test\n@attribute weight numeric\n"
    "@attribute town {Köln,'Paris, TX',None}\n@attribute kind {élevé,low,mid}\n@data\n"
) + CLEAN.to_csv(index=False, header=False, quotechar="'")


def dressed(style):
    return CLEAN.assign(weight=CLEAN["weight"].map(style)).to_csv(index=False).encode()


SAVED = {
    "tsv": CLEAN.to_csv(index=False, sep="\t").encode(),
    "spaces": CLEAN.to_csv(index=False, sep=" ").encode(),
    "semicolons and decimal commas": GERMAN.encode("cp1252"),
    "sep line": f"sep=;\n{GERMAN}".encode(),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 with no mark": CSV.encode("utf-16-be"),
    "crlf": CSV.replace("\n", "\r\n").encode(),
    "cr": CSV.replace("\n", "\r").encode(),
    "empty rows": CSV.replace("\n", "\n\n,,\n").encode(),
    "trailing separators": CSV.replace("\n", ",\n").encode(),
    "title": f"Survey of kind\nExported, 2020\n\n{CSV}".encode(),
    "footer": f"{CSV}\nSource: a survey\n".encode(),
    "repeated header": (CSV + CSV.partition("\n")[0]).encode(),
    "stray spaces": CSV.replace(",", " , ")
    .replace("Paris , ", "Paris,")
    .replace('" ,', '",')
    .encode(),
    "index": CLEAN.to_csv().encode(),
    "gzip": gzip.compress(CSV.encode()),
    "arff": ARFF.encode(),
    "parquet": CLEAN.to_parquet(),
    "thousands and currency": dressed("${:,.2f}".format),
    "brackets for minus": dressed(lambda x: f"({-x})" if x < 0 else f"{x}"),
    "label case": CSV.replace("low", "LOW.", 1)
    .replace("LOW.", "low", 1)
    .replace("mid\n", "Mid\n", 1)
    .encode(),
}
SUFFIXES = {"gzip": ".CSV.gz", "arff": ".arff", "parquet": ".parquet"}


@pytest.fixture
def read(tmp_path):
    def read_content(content, target="kind", form=""):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / f"table{SUFFIXES.get(form, '.csv')}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, target)

    return read_content


def assert_clean(table):
    assert table.X.to_dict("list") == CLEAN[["weight", "town"]].to_dict("list")
    assert table.y.tolist() == CLEAN["kind"].tolist()


@pytest.mark.parametrize("form", SAVED)
def test_reads_like_the_clean_file(read, form):
    assert_clean(read(SAVED[form], form=form))


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as writer:
        pd.DataFrame({"About": ["nothing"]}).to_excel(writer, sheet_name="Cover")
        CLEAN.to_excel(writer, sheet_name="Data", startrow=3, startcol=2, index=False)
        writer.sheets["Data"]["A1"] = "A title"
    table = read_table(tmp_path / "book.xlsx", "kind")
    assert_clean(table)
    assert "sheet “Data”" in table.notes[0]


def test_the_target_is_found_in_any_case(read):
    assert_clean(read(CSV, " KIND"))


def test_missing_values_words_and_dates(read):
    table = read(
        CLEAN.assign(
            weight=["", "?", "NA", "inf", "#DIV/0!", "ca. 5", *range(24, 0, -1)],
            smoker=["Yes", "no", "N/A"] * 10,
            seen=["13/01/1970", "2/1/1970"] * 15,
            genotype=["AA", "Aa", "aa"] * 10,
        )
    )
    assert table.X["weight"].isna().tolist() == [True] * 6 + [False] * 24
    np.testing.assert_equal(table.X["smoker"][:3].to_numpy(), [1, 0, np.nan])
    assert table.X["seen"][:2].tolist() == [12, 1]
    assert table.X["genotype"].nunique() == 3
    assert "“ca. 5”" in " ".join(table.notes)


def test_the_encoder_learns_from_training_rows_only(read):
    table = read(CLEAN.assign(weight=[1, 3, "", *[100, 200, 300] * 9], town=["a", "b", "c"] * 10))
    encoded = table.encoder().fit(table.X[:2]).transform(table.X[2:3])
    assert encoded.tolist() == [[2, 0, 0]]


def test_all_that_is_left_out_is_reported(read):
    frame = CLEAN.assign(
        PatientID=RNG.permutation(900)[:30], name=[f"n{k}" for k in range(30)], same=1
    )
    frame.loc[:2, "kind"] = ["", "?", "rare"]
    table = read(frame)
    notes = " ".join(table.notes)
    assert list(table.X) == ["weight", "town"] and table.y.tolist() == ["rare", *CLEAN["kind"][3:]]
    for said in ("“PatientID” has", "“name” has", "constant: “same”", "being a total: 2"):
        assert said in notes


def test_a_doubtful_decimal_mark_is_reported(read):
    table = read(CLEAN.assign(weight=[f"1.{k:03}" for k in range(30)]))
    assert "“1.000” was read as 1." in " ".join(table.notes)


@pytest.mark.parametrize(
    ("content", "target", "cause"),
    [
        ("", "kind", "empty"),
        ("a,kind\n", "kind", "no rows"),
        (CSV, "kidn", "no column 'kidn'. The nearest names are 'kind'"),
        (CSV, "weight", "continuous"),
        (CLEAN.assign(kind="one"), "kind", "single class"),
        (CLEAN[["kind"]], "kind", "no column beside"),
        (CSV.replace("town", "kind"), "kind", "Columns 2 and 3"),
        (CSV.replace('"', ""), "kind", "more cells than the header"),
        (CSV.replace("\n", '\n"', 1), "kind", "quote"),
        (CLEAN.to_parquet(), "kind", "not text.*under that suffix"),
        (b"\x89PNG\x00\x01\x02" * 3, "kind", "not text"),
    ],
    ids=range(11),
)
def test_a_bad_file_gets_one_line(read, content, target, cause):
    with pytest.raises(TableError, match=f"^Cannot use table.csv. [^\n]*{cause}[^\n]*$"):
        read(content, target)


@pytest.mark.parametrize(
    ("kind", "limit"), [("bytes", 99), ("rows", 29), ("columns", 2), ("cells", 60), ("classes", 2)]
)
@pytest.mark.parametrize("form", ["tsv", "gzip", "parquet", "arff"])
def test_a_limit_is_named(read, monkeypatch, kind, limit, form):
    monkeypatch.setitem(limits.LIMITS, kind, limit)
    with pytest.raises(TableError, match=f"limit of {limit} {kind}"):
        read(SAVED[form], form=form)


def test_long_cells_survive(tmp_path):
    table = CLEAN.assign(weight=CLEAN["weight"] / 7, town=CLEAN["town"] + " and its surroundings")
    table.to_csv(tmp_path / "long.csv", index=False)
    X = read_table(tmp_path / "long.csv", "kind").X
    assert X.to_dict("list") == table[["weight", "town"]].to_dict("list")


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 2 parses no date past 2262")
def test_a_date_at_the_end_of_time(tmp_path):
    dates = ["1970-01-11", "9999-12-31", "2020-01-01"]
    CLEAN.assign(until=dates * 10).to_csv(tmp_path / "dates.csv", index=False)
    days = read_table(tmp_path / "dates.csv", "kind").X["until"][:3]
    assert days.tolist() == np.array(dates, "datetime64[D]").astype(int).tolist()


def test_a_visible_sheet_comes_before_a_hidden_one(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        CLEAN[5:].to_excel(book, sheet_name="draft", index=False)
        CLEAN.to_excel(book, sheet_name="final", index=False)
        book.book.active = 1
        book.sheets["draft"].sheet_state = "hidden"
    assert len(read_table(tmp_path / "book.xlsx", "kind").y) == len(CLEAN)
