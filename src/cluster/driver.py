"""Sends csvhive's tasks to Spark's executors, and returns their responses. Usage: driver.py SOCKET COMMAND...

spark.ts describes the socket protocol. All conversion logic is in the tasks, and Spark does the scheduling and the retries.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import count, takewhile
from threading import Thread

from pyspark import AccumulatorParam, SparkConf, SparkContext


class TaskFailed(Exception):
    """Raised when a task's process cannot start or exits with a nonzero status, so that Spark retries the task."""


def run_task(command: list[str], line: str) -> str:
    # Use Spark's local directory, which Spark cleans up if the executor is killed.
    with tempfile.TemporaryDirectory(dir=os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None) as directory:
        try:
            process = subprocess.run(
                [*command, "task"], input=f"{line}\n".encode(), capture_output=True, env={**os.environ, "TMPDIR": directory}, check=False
            )
        except OSError as error:
            raise TaskFailed(str(error)) from None
    sys.stderr.write(process.stderr.decode(errors="replace"))
    response = process.stdout.strip().rpartition(b"\n")[2].decode(errors="replace")
    if process.returncode == 0:
        return response
    stderr_tail = " ".join(process.stderr.decode(errors="replace").split())[-400:]
    raise TaskFailed(response or f"{command[0]} ended with status {process.returncode}: {stderr_tail}")


class ResponseAccumulator(AccumulatorParam[list[str]]):
    """Streams responses to `connection`. Spark updates an accumulator once as each task ends, whereas `collect` waits for all tasks."""

    def __init__(self, connection: socket.socket | None = None) -> None:
        self.connection = connection

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # An executor's copy has no connection, and only collects responses.
        return (ResponseAccumulator, ())

    def zero(self, value: list[str]) -> list[str]:
        return []

    def addInPlace(self, value1: list[str], value2: list[str]) -> list[str]:
        if self.connection is None:
            return value1 + value2
        send_lines(self.connection, value2)
        return []


def send_lines(connection: socket.socket, lines: list[str]) -> None:
    with suppress(OSError):
        connection.sendall("".join(f"{line}\n" for line in lines).encode())


def run_round(context: SparkContext, number: int, connection: socket.socket, command: list[str], tasks: list[str]) -> None:
    context.setJobGroup(str(number), f"csvhive round {number}", interruptOnCancel=True)
    responses = context.accumulator([], ResponseAccumulator(connection))
    try:
        context.parallelize(tasks, len(tasks)).foreach(lambda line: responses.add([run_task(command, line)]))
        reason = "a task ended with no answer"
    except Exception as error:  # noqa: BLE001
        reason = str(error)
    # If every task has responded, csvhive has stopped reading and ignores this line.
    send_lines(connection, [f"failed {json.dumps(reason)}"])


def main(path: str, *command: str) -> None:
    with SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "csvhive")) as context:
        for number in count(1):
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as lines:
                if connection.connect_ex(path) != 0:
                    return
                tasks = [line.decode().rstrip("\n") for line in takewhile(lambda line: line != b"\n", lines)]
                if not tasks:
                    return
                job = Thread(target=run_round, args=(context, number, connection, list(command), tasks), daemon=True)
                job.start()
                with suppress(OSError):
                    lines.read()
            # The job may not have reached Spark yet.
            job.join(0.2)
            while job.is_alive():
                context.cancelJobGroup(str(number))
                job.join(0.2)


if __name__ == "__main__":
    main(*sys.argv[1:])
