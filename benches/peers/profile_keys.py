"""`profile --key` beside DuckDB and polars counting that key: its ten heaviest values, and how many it has."""

import statistics
import sys
import tempfile
import time

import duckdb
import polars
from common import Json, once, save, skewbench

ROUNDS = 7


def with_duckdb(files: str, key: str) -> None:
    groups = f"SELECT {key} AS k, count(*) AS n FROM '{files}' GROUP BY 1"
    duckdb.execute(f"SELECT count(k), max_by((k, n), n, 10) FROM ({groups})").fetchall()


def with_polars(files: str, key: str) -> None:
    polars.scan_parquet(files).group_by(key).len().collect(engine="streaming").top_k(10, by="len")


def measure(files: str, key: str) -> Json:
    """The peers are timed in this process, without their start; skewbench is timed as a whole process."""
    runs: dict[str, list[float]] = {"skewbench": [], "duckdb": [], "polars": []}
    for _ in range(ROUNDS):
        runs["skewbench"].append(once(["skewbench", "profile", files, "--key", key])["seconds"])
        for name, peer in (("duckdb", with_duckdb), ("polars", with_polars)):
            start = time.perf_counter()
            peer(files, key)
            runs[name].append(time.perf_counter() - start)
    return {name: {"seconds": statistics.median(times)} for name, times in runs.items()}


if __name__ == "__main__":
    duckdb.sql("SET enable_progress_bar = false")
    with tempfile.TemporaryDirectory() as folder:
        skewbench("generate", "orders", "--out", folder)
        # The same rows as another writer encodes them.
        duckdb.sql(f"COPY (FROM '{folder}/orders/*.parquet') TO '{folder}/duckdb.parquet'")
        writers = {"skewbench": f"{folder}/orders/*.parquet", "DuckDB": f"{folder}/duckdb.parquet"}
        keys = sys.argv[1:] or ["merchant_id", "customer_id", "order_id"]
        save(
            "profile",
            {
                "cases": [
                    {"writer": writer, "key": key, "times": measure(files, key)}
                    for writer, files in writers.items()
                    for key in keys
                ]
            },
        )
