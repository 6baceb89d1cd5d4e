"""The sizes past which a training file is refused, and the error for any refused file."""

from thesislib.exceptions import UserError

# A CSV file at the limit of rows, or of columns, is read in under a minute and 4 GiB.
LIMITS = {
    "bytes": 250_000_000,  # after unpacking
    "rows": 1_000_000,
    "columns": 25_000,
    "cells": 25_000_000,
    "classes": 1_000,
}


class TableError(UserError):
    """A file cannot be read as a table. It is a ``ValueError``, whose one line names the cause."""


def check_limit(measure: str, count: int) -> None:
    if count > LIMITS[measure]:
        raise TableError(
            f"It is past the limit of {LIMITS[measure]:,} {measure}. Use a part of it."
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    check_limit("columns", n_columns)
    check_limit("rows", n_rows)
    check_limit("cells", n_rows * n_columns)
