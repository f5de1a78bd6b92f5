"""CSV to a typed, Snappy-compressed dataset, in each library's fastest streaming form. Usage: convert.py NAME IN OUT DELIMITER"""

import os
import sys

CHUNK_ROWS = 1_000_000


def convert_with_polars(source: str, out: str, delimiter: str) -> None:
    import polars as pl

    frame = pl.scan_csv(source, separator=delimiter, try_parse_dates=True, infer_schema_length=1000)
    frame.sink_parquet(pl.PartitionBy(out, max_rows_per_file=CHUNK_ROWS), compression="snappy", mkdir=True)


def convert_with_pyarrow(source: str, out: str, delimiter: str) -> None:
    from pyarrow import csv, dataset, fs

    filesystem = None
    if source.startswith("s3://"):
        filesystem = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"])
        source, out = filesystem.open_input_file(source.removeprefix("s3://")), out.removeprefix("s3://")
    reader = csv.open_csv(source, parse_options=csv.ParseOptions(delimiter=delimiter, newlines_in_values=True))
    dataset.write_dataset(
        reader,
        out,
        filesystem=filesystem,
        format="parquet",
        max_rows_per_file=CHUNK_ROWS,
        min_rows_per_group=100_000,
        max_rows_per_group=131_072,
        preserve_order=True,
    )


{"polars": convert_with_polars, "pyarrow": convert_with_pyarrow}[sys.argv[1]](*sys.argv[2:])
