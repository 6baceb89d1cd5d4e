"""Units, dates, codes and bounds: no column is changed or dropped under a false cause."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from thesislib.datasets import read_table

STEPS = np.arange(40)
BASE = pd.DataFrame({"x": np.sin(STEPS).round(3), "kind": ["a", "b"] * 20})
DAYS = pd.date_range("1970-01-01", periods=40, freq="9D")


@pytest.fixture
def read(save):
    def read_column(cells, **options):
        return read_table(save(BASE.assign(column=cells)), "kind", **options)

    return read_column


@pytest.mark.parametrize(
    "style", ["{} kg", "{}cm", "{} °C", "{} mg/dL", "{} m²", "CHF {}", "{} km/h"]
)
def test_a_unit_that_the_cells_share_is_stripped(read, style):
    values = 1.5 * STEPS + 0.25
    assert read(list(map(style.format, values))).X["column"].tolist() == values.tolist()


def test_thousands_and_millions_and_a_unit_in_either_case(read):
    values = read(["$743K", "$1.5M", "$2k", "$9"] * 10).X["column"]
    assert values[:4].tolist() == [743e3, 1.5e6, 2e3, 9]
    assert read(["7 Kg", "8 kg"] * 20).X["column"][:2].tolist() == [7, 8]


def test_mixed_units_are_named_as_the_cause(read):
    table = read([f"{step}.5 {unit}" for step, unit in enumerate(["kg", "lb"] * 20)])
    assert "column" not in table.X and "several units" in " ".join(table.notes)


@pytest.mark.parametrize(
    "style",
    ["%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y"],
)
def test_dates_in_any_spelling_are_days(read, style):
    assert read(DAYS.strftime(style)).X["column"].tolist() == (9 * STEPS).tolist()


@pytest.mark.parametrize("zone", ["GMT+8", "UTC+08:00", "+0800"])
def test_a_zone_in_the_east_is_ahead(read, zone):
    cells = DAYS.strftime(f"%Y-%m-%d 08:00 {zone}")
    assert read(cells).X["column"].tolist() == (9 * STEPS).tolist()


def test_a_day_that_never_changes_is_the_day(read):
    months = pd.date_range("1970-01-01", periods=40, freq="MS")
    for style in ("%d/%m/%Y", "%m/%d/%Y"):
        assert read(months.strftime(style)).X["column"][:3].tolist() == [0, 31, 59]


def test_dates_of_no_clear_order_are_named_as_the_cause(read):
    table = read([f"{1 + step % 12}/{1 + step % 11}/2020" for step in STEPS])
    assert "column" not in table.X and "no clear order" in " ".join(table.notes)


def test_a_leading_zero_marks_codes_and_keep_makes_any_column_categories(read):
    codes = ["02116", "10001", "94103", "60601"] * 10
    assert read(codes).X["column"].tolist() == codes
    codes = ["1.50", "1.5", "7", "NA"] * 10
    assert read(codes, keep="column").X["column"].tolist() == codes


def test_a_bound_stays_on_its_side(read):
    values = read(["<5", ">=5", "≤0.1", "5", *map(str, range(6, 42))]).X["column"]
    assert values[0] < values[3] < values[1] < 6 and 0 < values[2] < 0.1


def test_times_of_day_and_durations_are_seconds(read):
    cells = [
        "0:05",
        "12:30 AM",
        "2:06:01 pm",
        "12:00PM",
        "36:00:00",
        "1 day, 0:00:01.5",
        "7:46",
        "-0:01",
    ]
    expected = [300, 1800, 50761, 43200, 129600, 86401.5, 27960, -60]
    assert read(cells * 5).X["column"][:8].tolist() == expected


def test_merged_cells_times_and_durations_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["region", "start", "lasted", "kind"])
    for step in range(12):
        times = datetime.time(step, 30), datetime.timedelta(hours=20 + step)
        book.active.append([f"R{step // 6}", *times, "ab"[step % 2]])
    for cells in ("A2:A7", "A8:A13"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    X = read_table(tmp_path / "book.xlsx", "kind").X
    assert X["region"].tolist() == ["R0"] * 6 + ["R1"] * 6
    assert X["start"].tolist() == [3600 * step + 1800 for step in range(12)]
    assert X["lasted"].tolist() == [3600 * (20 + step) for step in range(12)]


def test_durations_and_binary_labels_in_parquet(save):
    frame = BASE.assign(lasted=pd.to_timedelta(STEPS - 2, "h"), kind=[b"a", b"b"] * 20)
    table = read_table(save(frame.to_parquet(), ".parquet"), "kind")
    assert table.X["lasted"].tolist() == (3600 * (STEPS - 2)).tolist()
    assert set(table.y) == {"a", "b"}


def test_the_date_fields_and_escapes_of_java(save):
    header = (
        "@relation r\n@attribute when date 'yyyy-MM-dd kk:mm z'\n"
        "@attribute kind {'caf\\u00e9',b}\n@data\n"
    )
    rows = "'1970-01-02 24:00 UTC','caf\\u00e9'\n'1970-01-03 12:00 GMT',b\n"
    table = read_table(save(header + rows * 3, ".arff"), "kind")
    assert table.X["when"][:2].tolist() == [1, 2.5] and table.y[0] == "café"


def test_24_minutes_are_not_taken_for_midnight(save):
    header = "@relation r\n@attribute lap date 'mm:ss'\n@attribute kind {a,b}\n@data\n"
    laps = read_table(save(header + "24:00,a\n23:00,b\n" * 3, ".arff"), "kind").X["lap"]
    assert laps[0] - laps[1] == pytest.approx(1 / (24 * 60), rel=1e-4)


@pytest.mark.parametrize(
    "name", ["patient_id", "Subject", "userID", "Speaker No.", "USUBJID", "family_no"]
)
def test_a_repeating_column_named_like_an_id_or_a_person_is_the_groups(save, name):
    table = read_table(save(BASE.assign(**{name: STEPS // 4})), "kind")
    assert table.groups.nunique() == 10 and list(table.X) == ["x"]


@pytest.mark.parametrize("name", ["acid", "patient_age", "users_online", "family"])
def test_other_repeating_columns_are_features(save, name):
    table = read_table(save(BASE.assign(**{name: STEPS // 4})), "kind")
    assert table.groups is None and list(table.X) == ["x", name]
