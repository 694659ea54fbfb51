"""Write the files in small/: the same rows in each layout of pyarrow's and DuckDB's, without checksums."""

import os
from datetime import date
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = pa.table({"n": [7, None, -3, 7, 900], "s": ["apple", "apply", None, "", "apple"], "b": [True, None, False, True, True]})
DEEP = pa.struct({"m": pa.map_(pa.int8(), pa.list_(pa.string())), "d": pa.date32()})
NESTED = pa.table(
    {
        "list": [[1, None], None, [], [2]],
        "deep": pa.array([{"m": [(1, ['a"', None]), (2, [])], "d": date(2024, 2, 29)}, {}, None, {"m": []}], DEEP),
    }
)


def parquet(name: str, table: pa.Table, **options: Any) -> None:
    pq.write_table(table, f"{name}.parquet", store_schema=False, write_statistics=False, **options)


def main() -> None:
    parquet("dictionary", ROWS, compression="snappy", row_group_size=3)
    for codec in ("gzip", "brotli", "lz4", "zstd"):
        parquet(codec, ROWS.select(["s"]), compression=codec, use_dictionary=False, data_page_version="1.0")
    for name, version, encodings in (
        ("delta", "2.0", {"n": "DELTA_BINARY_PACKED", "s": "DELTA_BYTE_ARRAY", "b": "RLE"}),
        ("split", "1.0", {"n": "BYTE_STREAM_SPLIT", "s": "DELTA_LENGTH_BYTE_ARRAY"}),
    ):
        parquet(name, ROWS, compression="none", use_dictionary=False, data_page_version=version, column_encoding=encodings)
    parquet("nested", NESTED, compression="none", use_dictionary=False)
    parquet("nested-2", NESTED.select(["list"]), data_page_version="2.0", row_group_size=3)
    with pa.ipc.new_stream("nested.arrows", NESTED.schema) as out:
        out.write_table(NESTED)
    halves = pa.array([1.5, None, -2.0], pa.float32()).cast(pa.float16())
    parquet("half", pa.table({"h": halves, "none": pa.nulls(3)}))
    duckdb.from_arrow(ROWS).write_parquet("duckdb.parquet", compression="uncompressed")
    duckdb.sql(
        "COPY (SELECT (CASE i % 2 WHEN 0 THEN -2147483648 + i ELSE 2147483647 - i END)::INT AS wide FROM range(4) t(i))"
        " TO 'duckdb-delta.parquet' (PARQUET_VERSION V2, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)"
    )

    shared = ROWS.set_column(1, "s", ROWS["s"].dictionary_encode())
    with pa.ipc.new_file("dictionary.arrow", shared.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as out:
        out.write_table(shared)
    views = ROWS.select(["s"]).cast(pa.schema({"s": pa.string_view()}))
    with pa.ipc.new_stream("views.arrows", views.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as out:
        out.write_table(views, 3)


if __name__ == "__main__":
    os.chdir(os.path.join(os.path.dirname(__file__), "small"))
    main()
