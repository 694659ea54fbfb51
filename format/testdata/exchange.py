"""Check millrace's files in a folder with pyarrow and DuckDB, and write theirs beside them."""

import os
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

# The first row is NULL, and these are the second.
SECOND: dict[str, object] = {
    "i64": -(2**63),
    "d128": Decimal("1234567890123456.7891"),
    "text": "",
    "wall": datetime.fromisoformat("2024-06-01 12:00:00"),
    "wall7": datetime.fromisoformat("9999-12-31 23:59:59.999999"),
    "wall7_nanos": 900,
    "zoned_offset": 840,
}


def check_kinds() -> None:
    ours = pa.ipc.open_file("kinds.arrow").read_all()
    for table in (ours, pq.read_table("kinds.parquet", page_checksum_verification=True)):
        table.validate(full=True)
        for name, value in SECOND.items():
            assert table[name][:2].to_pylist() == [None, value], name
        assert table["u64"][2].as_py() == 2**64 - 1
        assert table["span"][1].as_py() == -timedelta(hours=839, seconds=-1)
        assert table["instant"][1].as_py() == datetime(2038, 1, 19, 3, 14, 7, 999999, UTC)
    assert str(ours["id"][1].as_py()) == "00112233-4455-6677-8899-aabbccddeeff"
    rows = duckdb.sql(f"SELECT {','.join(SECOND)} FROM 'kinds.parquet'").fetchall()
    assert rows[1] == tuple(SECOND.values()), rows[1]
    for name in ("i32", "i64", "u32", "u64", "f32", "d9", "d64", "d128", "text", "bytes", "date", "time", "bool"):
        want = ours[name].to_pylist()
        bounds = pq.read_metadata("kinds.parquet").row_group(0).column(ours.column_names.index(name)).statistics
        present = [v for v in want if v is not None]
        assert (bounds.min, bounds.max, bounds.null_count) == (min(present), max(present), want.count(None)), name
    pq.write_table(ours, "kinds.pyarrow.parquet", row_group_size=1500)
    pq.write_table(pq.read_table("kinds.parquet"), "kinds.rewritten.parquet")
    with pa.ipc.new_file("kinds.pyarrow.arrow", ours.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as out:
        out.write_table(ours, 999)


def check_workload(name: str) -> None:
    ours = pa.ipc.open_file(f"{name}.arrow").read_all()
    assert pq.read_table(f"{name}.parquet").equals(ours)
    db = duckdb.connect()
    db.register("ours", ours)
    for extension in ("parquet", "zstd.parquet", "csv", "jsonl"):
        db.execute("CREATE OR REPLACE TABLE t AS FROM ours LIMIT 0")
        db.execute(f"INSERT INTO t FROM '{name}.{extension}'")
        assert db.sql("SELECT count(*) FROM (FROM ours EXCEPT ALL FROM t)").fetchall() == [(0,)], extension
    for codec in ("snappy", "zstd"):
        db.execute(f"COPY t TO '{name}.{codec}.duckdb.parquet' (COMPRESSION {codec})")
    db.execute(f"COPY t TO '{name}.duckdb.csv'")
    db.execute(f"COPY t TO '{name}.duckdb.jsonl' (FORMAT json)")
    pq.write_table(ours, f"{name}.pyarrow.parquet", data_page_version="2.0")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    check_kinds()
    check_workload("hits")
    check_workload("lineitem")
