"""The reference `orders` table, written by each tool that a data engineer would otherwise use.

usage: orders.py duckdb|numpy-polars|numpy-pyarrow|spark parquet|csv ROWS OUT
"""

import sys
from collections.abc import Callable
from typing import Any

KEYS, EXPONENT, HOT, NULLS = 1_000_000, 1.1, 0.30, 0.05
STATUS = {"paid": 0.80, "shipped": 0.10, "pending": 0.05, "refunded": 0.03, "cancelled": 0.02}
DAY_US, START_US = 86_400_000_000, 1_767_225_600_000_000
# The peers draw Zipf from its continuous inverse CDF: cheaper than the exact law, so in their favour.
A, B = KEYS ** (1 - EXPONENT) - 1, 1 / (1 - EXPONENT)


def duckdb(fmt: str, rows: int, out: str) -> None:
    import duckdb

    options = "FORMAT parquet, COMPRESSION snappy" if fmt == "parquet" else "FORMAT csv"
    duckdb.sql(f"""SET preserve_insertion_order = false; SET enable_progress_bar = false;
      COPY (SELECT i AS order_id,
        CASE WHEN u < {NULLS} THEN NULL WHEN u < {NULLS + HOT} THEN 1
             ELSE 1 + floor(pow(1 + random() * {A}, {B}))::BIGINT END AS merchant_id,
        1 + floor(random() * 5000000)::BIGINT AS customer_id,
        exp(3.5 + sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))::DECIMAL(10, 2) AS amount,
        CASE WHEN s < 0.8 THEN 'paid' WHEN s < 0.9 THEN 'shipped' WHEN s < 0.95 THEN 'pending'
             WHEN s < 0.98 THEN 'refunded' ELSE 'cancelled' END AS status,
        make_timestamp({START_US} + floor(random() * {DAY_US})::BIGINT) AS created_at
      FROM (SELECT i, random() AS u, random() AS s FROM range(1, {rows + 1}) t(i))) TO '{out}' ({options})""")


def numpy_chunks(rows: int, write: Callable[[int, Any], None]) -> None:
    import os
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    import pyarrow as pa

    def chunk(start: int) -> None:
        n, rng = min(1_000_000, rows - start), np.random.default_rng(start)
        u = rng.random(n)
        merchant = np.where(u < NULLS + HOT, 1, 1 + ((1 + rng.random(n) * A) ** B).astype(np.int64))
        cents = np.zeros((n, 2), np.int64)
        cents[:, 0] = rng.lognormal(3.5, 1.0, n) * 100
        status = np.searchsorted(np.cumsum(list(STATUS.values()))[:-1], rng.random(n)).astype(np.int8)
        write(
            start,
            pa.table(
                {
                    "order_id": np.arange(start + 1, start + n + 1),
                    "merchant_id": pa.array(merchant, mask=u < NULLS),
                    "customer_id": rng.integers(1, 5_000_001, n),
                    "amount": pa.Array.from_buffers(pa.decimal128(10, 2), n, [None, pa.py_buffer(cents)]),
                    "status": pa.DictionaryArray.from_arrays(status, list(STATUS)),
                    "created_at": pa.array(START_US + rng.integers(0, DAY_US, n), pa.timestamp("us")),
                }
            ),
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(chunk, range(0, rows, 1_000_000)))


def numpy_polars(fmt: str, rows: int, out: str) -> None:
    import os

    import polars as pl

    os.makedirs(out, exist_ok=True)

    def write(start: int, table: Any) -> None:
        frame, path = pl.DataFrame(table), f"{out}/{start}.{fmt}"
        frame.write_parquet(path, compression="snappy") if fmt == "parquet" else frame.write_csv(path)

    numpy_chunks(rows, write)


def numpy_pyarrow(fmt: str, rows: int, out: str) -> None:
    import os

    import pyarrow.csv
    import pyarrow.parquet

    os.makedirs(out, exist_ok=True)

    def write(start: int, table: Any) -> None:
        path = f"{out}/{start}.{fmt}"
        if fmt == "parquet":
            pyarrow.parquet.write_table(
                table,
                path,
                compression="snappy",
                use_dictionary=["status"],
                store_decimal_as_integer=True,
                column_encoding={name: "DELTA_BINARY_PACKED" for name in table.column_names if name != "status"},
            )
        else:
            pyarrow.csv.write_csv(table, path)

    numpy_chunks(rows, write)


def spark(fmt: str, rows: int, out: str) -> None:
    from pyspark.sql import SparkSession

    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .getOrCreate()
    )
    spark.sql(f"""SELECT id AS order_id,
        CASE WHEN u < {NULLS} THEN NULL WHEN u < {NULLS + HOT} THEN 1
             ELSE 1 + floor(pow(1 + rand() * {A}, {B})) END AS merchant_id,
        1 + floor(rand() * 5000000) AS customer_id,
        CAST(exp(3.5 + randn()) AS DECIMAL(10, 2)) AS amount,
        CASE WHEN s < 0.8 THEN 'paid' WHEN s < 0.9 THEN 'shipped' WHEN s < 0.95 THEN 'pending'
             WHEN s < 0.98 THEN 'refunded' ELSE 'cancelled' END AS status,
        timestamp_micros({START_US} + floor(rand() * {DAY_US})) AS created_at
      FROM (SELECT id, rand() AS u, rand() AS s FROM range(1, {rows + 1}))""").write.format(fmt).save(out)


if __name__ == "__main__":
    peer, fmt, rows, out = sys.argv[1:]
    globals()[peer.replace("-", "_")](fmt, int(rows), out)
