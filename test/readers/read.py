"""Reads a dataset, and saves its column names, types and values as JSON. Usage: read.py pyarrow|polars|spark ROOT OUTPUT"""

import json
import os
import sys
from datetime import datetime


def read_with_pyarrow(root: str):
    from pyarrow import dataset

    table = dataset.dataset(root, partitioning="hive").to_table()
    return table.column_names, table.schema.types, [row.values() for row in table.to_pylist()]


def read_with_polars(root: str):
    import polars as pl

    frame = pl.read_parquet(root, hive_partitioning=True)
    return frame.columns, frame.dtypes, frame.rows()


def read_with_spark(root: str):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    from pyspark.sql import SparkSession

    settings = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        frame = spark.read.parquet(root)
        return frame.columns, [kind for _, kind in frame.dtypes], frame.collect()


def format_value(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f")
    return None if value is None else str(value)


reader, root, output_path = sys.argv[1:]
names, types, rows = {"pyarrow": read_with_pyarrow, "polars": read_with_polars, "spark": read_with_spark}[reader](root)
with open(output_path, "w", encoding="utf-8") as file:
    json.dump({"names": names, "types": [str(kind) for kind in types], "rows": [[format_value(value) for value in row] for row in rows]}, file)
