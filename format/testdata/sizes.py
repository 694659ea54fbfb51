"""Compare the size of our NAME.snappy and NAME.zstd in a folder with DuckDB's Parquet of NAME.arrow."""

import sys
from pathlib import Path

import duckdb
import pyarrow as pa


def ratio(path: Path, codec: str) -> float:
    theirs = path.with_suffix(".duckdb")
    duckdb.from_arrow(pa.ipc.open_file(path).read_all()).write_parquet(str(theirs), compression=codec)
    return path.with_suffix(f".{codec}").stat().st_size / theirs.stat().st_size


if __name__ == "__main__":
    ratios = {(path.stem, codec): ratio(path, codec) for path in Path(sys.argv[1]).glob("*.arrow") for codec in ("snappy", "zstd")}
    for (name, codec), times in sorted(ratios.items()):
        print(f"{name}, {codec}: {times:.2f} times the size of DuckDB's file")
    assert max(ratios.values()) <= 1.3
