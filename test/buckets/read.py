"""Prints what pyarrow and Polars find in a dataset in a bucket. Usage: read.py URL ENDPOINT AZURE_KEY"""

import json
import sys

import polars as pl
from pyarrow import dataset, fs

url, endpoint, key = sys.argv[1:]
scheme, path = url.split("://")
account = "devstoreaccount1"


def compute_totals(frame: pl.DataFrame) -> dict[str, int]:
    return frame.select(pl.len().alias("rows"), pl.col("id", "zone").sum(), pl.col("noise").str.len_bytes().sum()).row(0, named=True)


if scheme == "s3":
    filesystem = fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1")
    options = {"aws_endpoint_url": endpoint, "aws_allow_http": "true", "aws_region": "us-east-1"}
else:
    host = endpoint.removeprefix("http://")
    filesystem = fs.AzureFileSystem(
        account, account_key=key, blob_storage_authority=host, blob_storage_scheme="http", dfs_storage_authority=host, dfs_storage_scheme="http"
    )
    options = {"account_name": account, "account_key": key, "endpoint": f"{endpoint}/{account}", "allow_http": "true"}

table = dataset.dataset(path, filesystem=filesystem, partitioning="hive").to_table()
frame = pl.scan_parquet(f"{url}/", hive_partitioning=True, storage_options=options, credential_provider=None).collect()
print(json.dumps({"pyarrow": compute_totals(pl.DataFrame(table)), "polars": compute_totals(frame)}))
