"""Print how many different values four programs find in the column s of a folder of Parquet."""

import sys

import duckdb
import fastparquet
import polars
import pyarrow.parquet

folder: str = sys.argv[1]
print(
    len(pyarrow.parquet.read_table(folder)["s"].unique()),
    len(duckdb.read_parquet(f"{folder}/*.parquet").select("s").distinct()),
    polars.read_parquet(f"{folder}/*.parquet")["s"].n_unique(),
    fastparquet.ParquetFile(folder).to_pandas()["s"].nunique(),
)
