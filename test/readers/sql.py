"""Runs a JSON list of statements from standard input on Spark, and prints the last one's rows as JSON."""

import json
import os
import sys

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable

from pyspark.sql import SparkSession

settings = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
    results = [spark.sql(statement).collect() for statement in json.load(sys.stdin)]
    print(json.dumps([list(row) for row in results[-1]]))
