"""Copy a table with apitap or DuckDB, to a PostgreSQL table or to a Parquet file.

Usage: sync.py TOOL THREADS FROM TABLE TO [TO_TABLE]. Prints the CPU and wall nanoseconds,
without Python's start-up, the imports and the loading of extensions.
"""

import functools
import importlib.resources
import os
import sys
import time
from collections.abc import Callable

Job = Callable[[], object]


def with_apitap(threads: int, source: str, table: str, target: str, to_table: str) -> Job:
    os.environ["APITAP_PROGRESS"] = "0"
    import apitap

    return functools.partial(apitap.transfer, source, target, table, dest_table=to_table, parallel=threads or None)


def with_duckdb(threads: int, source: str, table: str, target: str, to_table: str | None = None) -> Job:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    for name in "mysql_scanner", "postgres_scanner":  # from their PyPI packages, so that nothing is fetched or installed
        folder = importlib.resources.files(f"duckdb_extension_{name}")
        db.load_extension(f"{folder}/extensions/v{duckdb.__version__}/{name}.duckdb_extension")
    db.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    if threads:
        db.execute(f"SET threads = {threads}")
    script = f"ATTACH {quoted(source)} AS source (TYPE {'mysql' if source.startswith('mysql') else 'postgres'}, READ_ONLY);"
    if to_table is None:
        script += f"COPY source.{table} TO {quoted(target)} (FORMAT parquet, COMPRESSION snappy)"
    else:
        script += f"ATTACH {quoted(target)} AS target (TYPE postgres); CREATE TABLE target.{to_table} AS FROM source.{table}"
    return functools.partial(db.execute, script)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def main(tool: str, threads: str, *places: str) -> None:
    job = (with_apitap if tool == "apitap" else with_duckdb)(int(threads), *places)
    cpu, wall = time.process_time_ns(), time.perf_counter_ns()
    job()
    print(time.process_time_ns() - cpu, time.perf_counter_ns() - wall)


if __name__ == "__main__":
    main(*sys.argv[1:])
