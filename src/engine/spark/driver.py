"""Does what skewbench asks of Spark: a JSON request on each line of a socket, and a JSON reply to each."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import SparkFiles
from pyspark.sql import DataFrame, SparkSession


def columns(frame: DataFrame) -> list[tuple[str, str]]:
    return [(field.name, field.dataType.simpleString()) for field in frame.schema]


def run_shards(batches: Iterator[Any], command: list[str], shards: int, scenario: str | None) -> Iterator[Any]:
    """Runs the generator in a task, and hands its rows to Spark."""
    import pyarrow.parquet

    generator = SparkFiles.get(command[0])
    if not os.access(generator, os.X_OK):
        os.chmod(generator, 0o755)
    for shard in (number for batch in batches for number in batch.column(0).to_pylist()):
        with tempfile.TemporaryDirectory() as folder:
            arguments = [*command[1:], "--shard", f"{shard + 1}/{shards}", "--out", folder]
            arguments += [SparkFiles.get(scenario)] if scenario else []
            done = subprocess.run([generator, *arguments], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise RuntimeError(done.stderr.strip())
            for path in sorted(Path(folder).glob("*/*.parquet")):
                yield from pyarrow.parquet.ParquetFile(path).iter_batches()


class Driver:
    """Each public method is a request."""

    def __init__(self) -> None:
        self.spark = SparkSession.builder.getOrCreate()
        self.context: Any = self.spark.sparkContext

    @contextmanager
    def _under(self, settings: dict[str, str], timeout: float | None) -> Iterator[None]:
        before = {key: self.spark.conf.get(key, None) for key in settings}
        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, self.context.cancelAllJobs)
        try:
            for key, value in settings.items():
                self.spark.conf.set(key, value)
            timer.start()
            yield
        finally:
            timer.cancel()
            for key, old in before.items():
                self.spark.conf.unset(key) if old is None else self.spark.conf.set(key, old)
            self.context._jsc.sc().listenerBus().waitUntilEmpty()

    def _path(self, path: str) -> tuple[Any, Any]:
        located = self.context._jvm.org.apache.hadoop.fs.Path(path)
        system = located.getFileSystem(self.context._jsc.hadoopConfiguration())
        return system, system.makeQualified(located)

    def version(self) -> str:
        return self.spark.version

    def table(self, name: str, path: list[str], kind: str, options: dict[str, str]) -> list[tuple[str, str]]:
        schema = options.pop("schema", None)
        frame = self.spark.read.load(path, format=kind, schema=schema, **options)
        frame.createOrReplaceTempView(name)
        return columns(frame)

    def view(self, name: str, sql: str, settings: dict[str, str]) -> list[tuple[str, str]]:
        with self._under(settings, None):
            frame = self.spark.sql(sql)
            frame.toDF(*(f"c{index}" for index in range(len(frame.columns)))).createOrReplaceTempView(name)
            return columns(frame)

    def collect(self, sql: str, settings: dict[str, str], timeout: float | None) -> list[list[Any]]:
        with self._under(settings, timeout):
            return [list(row) for row in self.spark.sql(sql).collect()]

    def write(self, sql: str, settings: dict[str, str], timeout: float | None, to: dict[str, Any]) -> float:
        with self._under(settings, timeout):
            start = time.perf_counter()
            self.spark.sql(sql).write.save(**to)
            return time.perf_counter() - start

    def ship(self, path: str) -> None:
        self.context.addFile(path)

    def shards(self, name: str, schema: str, command: list[str], shards: int, scenario: str | None) -> None:
        task = partial(run_shards, command=command, shards=shards, scenario=scenario)
        self.spark.range(0, shards, 1, shards).mapInArrow(task, schema).createOrReplaceTempView(name)

    def files(self, path: str) -> list[tuple[str, int]]:
        system, root = self._path(path)
        if not system.exists(root):
            return []
        found, listing = [], system.listFiles(root, True)
        while listing.hasNext():
            status = listing.next()
            found.append((status.getPath().toUri().getPath()[len(root.toUri().getPath()) :], status.getLen()))
        return found

    def read_text(self, path: str) -> str | None:
        system, located = self._path(path)
        return bytes(system.open(located).readAllBytes()).decode() if system.exists(located) else None

    def write_text(self, path: str, text: str) -> None:
        system, located = self._path(path)
        stream = system.create(located, True)
        stream.write(bytearray(text.encode()))
        stream.close()

    def move(self, path: str, to: str) -> None:
        (system, source), (_, target) = self._path(path), self._path(to)
        if not system.rename(source, target):
            raise OSError(f"cannot move {path} to {to}")

    def remove(self, path: str) -> None:
        system, located = self._path(path)
        system.delete(located, True)


def main() -> None:
    driver = Driver()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        for line in connection.makefile(encoding="utf-8"):
            method, arguments = json.loads(line)
            try:
                reply = {"Ok": getattr(driver, method)(**arguments)}
            except Exception as error:  # noqa: BLE001 - the caller reports it, and goes on to the next strategy
                print(error, flush=True)
                reply = {"Err": str(error)}
            connection.sendall(json.dumps(reply).encode() + b"\n")
    driver.spark.stop()


if __name__ == "__main__":
    main()
