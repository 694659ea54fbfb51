"""Have Spark read each NAME.parquet with its default settings, and write what it read to NAME.spark."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession


def main(paths: list[Path]) -> None:
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        .config("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED")
        .getOrCreate()
    )
    for path in paths:
        spark.read.parquet(str(path)).coalesce(1).write.parquet(str(path.with_suffix(".spark")))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
