"""The sizes past which a table is refused."""

LIMITS = {
    "bytes": 250_000_000,
    "rows": 1_000_000,
    "columns": 25_000,
    "cells": 25_000_000,
    "classes": 1_000,
}
# Titles, notes and the header come on top of the rows of data.
PREAMBLE_ROWS = 200


class TableError(ValueError):
    """A file cannot be read as a labelled table. The message is one line that names the cause."""


def check_limit(kind: str, count: int, allowance: int = 0) -> None:
    if count > LIMITS[kind] + allowance:
        raise TableError(f"It is past the limit of {LIMITS[kind]:,} {kind}. Use a part of it.")


def check_shape(n_rows: int, n_columns: int) -> None:
    check_limit("columns", n_columns)
    check_limit("rows", n_rows, PREAMBLE_ROWS)
    check_limit("cells", n_rows * n_columns, n_columns)
