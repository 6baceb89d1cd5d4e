"""Parquet, with the types that it declares."""

from collections.abc import Iterator
from typing import IO, Any

from thesislib.datasets.tables.grid import Declared, Grid, Row, as_text
from thesislib.datasets.tables.limits import check_limit, check_shape

_ROWS_AT_ONCE = 250
# By the first letters of the name of Arrow's type.
_DECLARED: dict[Declared, tuple[str, ...]] = {
    "number": ("int", "uint", "half", "float", "double", "decimal"),
    "date": ("date", "timestamp"),
    "duration": ("duration", "time"),
    "flag": ("bool",),
    "text": ("",),
}


def _declared(arrow_type: object) -> Declared:
    return next(kind for kind, names in _DECLARED.items() if str(arrow_type).startswith(names))


def _texts(column: Any) -> list[str]:
    # Through Python, a single-precision 0.1 would become 0.10000000149.
    column = column.cast("string").cast("double") if column.type == "float" else column
    return list(map(as_text, column.to_pylist()))


def read_parquet(source: IO[bytes], limited: bool) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(source)
    if limited:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
    # pandas stores an index that has no name under such a one.
    fields = [one for one in file.schema_arrow if not one.name.startswith("__index_level_")]
    names = [field.name for field in fields]

    def rows() -> Iterator[Row]:
        n_bytes = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=names):
            columns = list(map(_texts, batch.columns))
            if limited:
                # The file stores a repeated string once, so its own sizes say too little.
                n_bytes += sum(len("".join(column)) for column in columns)
                check_limit("bytes", n_bytes)
            yield from zip(*columns, strict=True)

    return Grid(rows(), "Parquet", names=names, types=[_declared(one.type) for one in fields])
