"""Has DuckDB, pyarrow and Polars each write one table as a partitioned folder, under the given one."""

import sys
from datetime import date, datetime

import duckdb
import polars
import pyarrow
import pyarrow.parquet

root: str = sys.argv[1]
keys: list[str] = ["name", "n", "day", "at"]
leap: date = date(2024, 2, 29)
rows: pyarrow.Table = pyarrow.table(
    {
        "id": [1, 2, 3, 4, 5],
        "name": ["a/b", None, "", "é +%2F=y", "01"],
        "n": [1, None, -2, 1, 1],
        "day": [leap, leap, date(1969, 12, 31), None, leap],
        "at": [datetime(2024, 1, 1, 12, 30)] * 5,
    }
)
duckdb.from_arrow(rows).write_parquet(f"{root}/duckdb", partition_by=keys)
pyarrow.parquet.write_to_dataset(rows, f"{root}/pyarrow", partition_cols=keys)
pyarrow.parquet.write_metadata(rows.schema, f"{root}/pyarrow/_common_metadata")
polars.DataFrame(rows).write_parquet(f"{root}/polars", partition_by=keys)
