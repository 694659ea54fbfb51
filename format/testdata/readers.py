"""Check that other programs read each NAME.parquet in a folder as pyarrow reads NAME.arrow.

Usage: readers.py FOLDER READER...
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import duckdb
import fastparquet
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

READERS: dict[str, Callable[[Path], pa.Table]] = {
    "pyarrow": lambda path: pq.read_table(path, page_checksum_verification=True),
    "duckdb": lambda path: pa.table(duckdb.read_parquet(str(path))),
    "polars": lambda path: pl.read_parquet(path).to_arrow(compat_level=pl.CompatLevel.oldest()),
    "fastparquet": lambda path: pa.Table.from_pandas(fastparquet.ParquetFile(str(path)).to_pandas()),
    "spark": lambda path: pq.read_table(path.with_suffix(".spark")),
}

# fastparquet counts every date in nanoseconds, whoever wrote the file.
NANOSECOND_DAYS = 106751


def same(reader: str, name: str, got: pa.ChunkedArray, want: pa.ChunkedArray) -> bool:
    kind = want.type
    if isinstance(kind, pa.UuidType):
        return got.to_pylist() == [value and str(value) for value in want.to_pylist()]
    if pa.types.is_decimal(kind) and name == "d256":  # its values have more than 38 digits
        return got.to_pylist() == [None if value is None else f"{value:f}" for value in want.to_pylist()]
    if pa.types.is_decimal(kind) and reader == "fastparquet":  # it has only floats
        floats = [np.nan if value is None else float(value) for value in want.to_pylist()]
        return np.allclose(got.to_numpy(), floats, rtol=1e-15, atol=0, equal_nan=True)
    if pa.types.is_decimal(kind):
        return pa.types.is_decimal(got.type) and got.to_pylist() == want.to_pylist()
    if pa.types.is_floating(kind):  # pandas has NaN for NULL
        nulls = reader == "fastparquet" or got.is_null().equals(want.is_null())
        return nulls and np.array_equal(got.to_numpy(), want.to_numpy(), equal_nan=True)
    if pa.types.is_date(kind) and reader == "fastparquet":
        held = pc.less(pc.abs(want.cast(pa.int32())), NANOSECOND_DAYS).fill_null(True)
        got, want = got.filter(held), want.filter(held)
    if pa.types.is_time(kind) and not pa.types.is_time(got.type):  # a count, or a duration, of the stored unit
        got = got.cast(pa.int64()).cast(pa.time64("ns" if name == "time7" else "us"))
    return got.cast(kind).equals(want)


def check(reader: str, path: Path) -> list[str]:
    want, got = pa.ipc.open_file(path.with_suffix(".arrow")).read_all(), READERS[reader](path)
    assert got.column_names == want.column_names, (reader, path)
    return [
        f"{reader} reads {name} of {path} as {got[name].type} {got[name][:4].cast(pa.string(), safe=False).to_pylist()}"
        for name in want.column_names
        if not same(reader, name, got[name], want[name])
    ]


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.parquet"))
    assert paths
    if "spark" in sys.argv[2:]:
        subprocess.run([os.environ["MILLRACE_SPARK_PYTHON"], Path(__file__).with_name("spark.py"), *paths], check=True)
    sys.exit("\n".join(fault for reader in sys.argv[2:] for path in paths for fault in check(reader, path)) or None)
