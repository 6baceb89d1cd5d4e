"""Parquet, with the types that it declares."""

from collections.abc import Iterator
from io import BufferedIOBase
from typing import TYPE_CHECKING

from thesislib.datasets.tables.grid import DeclaredType, Grid, Row, as_text
from thesislib.datasets.tables.limits import check_limit, check_shape

if TYPE_CHECKING:
    import pyarrow

# This many rows are turned into text at a time.
_ROWS_PER_BATCH = 250
# The first letters of the names of Arrow's types. "timestamp" must be tried before "time".
_TYPE_PREFIXES: dict[DeclaredType, tuple[str, ...]] = {
    "number": ("int", "uint", "half", "float", "double", "decimal"),
    "date": ("date", "timestamp"),
    "duration": ("duration", "time"),
    "flag": ("bool",),
}


def _declared_type(field: "pyarrow.Field") -> DeclaredType:
    for declared, prefixes in _TYPE_PREFIXES.items():
        if str(field.type).startswith(prefixes):
            return declared
    return "text"


def _as_cells(column: "pyarrow.Array") -> list[str]:
    if column.type == "float":
        # Through Python, a single-precision 0.1 would become 0.10000000149.
        column = column.cast("string").cast("double")
    return list(map(as_text, column.to_pylist()))


def read_parquet(stream: BufferedIOBase, *, check_limits: bool) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    if check_limits:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
    # Leave out the column in which pandas saves an index that has no name.
    fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
    names = [field.name for field in fields]

    def rows() -> Iterator[Row]:
        n_bytes = 0
        for batch in file.iter_batches(_ROWS_PER_BATCH, columns=names):
            columns = list(map(_as_cells, batch.columns))
            if check_limits:
                # The file stores a repeated string once, so its own sizes say too little.
                n_bytes += sum(len("".join(column)) for column in columns)
                check_limit("bytes", n_bytes)
            yield from zip(*columns, strict=True)

    return Grid(rows(), "Parquet", names=names, types=list(map(_declared_type, fields)))
