"""Read a query into Arrow with ConnectorX and, given a path, write it as Parquet with pyarrow.

Usage: read.py URL QUERY ROWS [PATH]. Prints the CPU and wall nanoseconds, without Python's start-up.
"""

import sys
import time

import connectorx
import pyarrow.parquet


def main(url: str, query: str, rows: str, path: str | None = None) -> None:
    cpu, wall = time.process_time_ns(), time.perf_counter_ns()
    table = connectorx.read_sql(url, query, return_type="arrow")
    if path is not None:
        pyarrow.parquet.write_table(table, path, compression="snappy")
    print(time.process_time_ns() - cpu, time.perf_counter_ns() - wall)
    if table.num_rows != int(rows):
        sys.exit(f"read {table.num_rows} rows of {rows}")


if __name__ == "__main__":
    main(*sys.argv[1:])
