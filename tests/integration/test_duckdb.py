"""The local engine's answers against DuckDB's. Its own reference shares code with its strategies."""

import decimal
import json
import re
from pathlib import Path

import duckdb
import pytest
from support import PROJECT, call, multiset, read, skewbench

SPARKS_FUNCTIONS = """
CREATE MACRO collect_list(x) AS list_sort(coalesce(list(x) FILTER (x IS NOT NULL), []));
CREATE MACRO collect_set(x) AS list_sort(list_distinct(collect_list(x)));
"""


def connect(tables):
    database = duckdb.connect()
    database.sql(SPARKS_FUNCTIONS)
    for folder in tables:
        database.sql(f"CREATE TABLE {folder.name} AS FROM '{folder}/**/*.parquet'")
    return database


def check(database, query, answers):
    """Holds every checked answer against DuckDB's, and says how many there were."""
    sql = re.sub(r"LEFT (SEMI|ANTI)", r"\1", query["sql"]).replace("\\\\d", "\\d").replace("+)')", "+)', 1)")
    expected, checked = (
        database.sql(sql).fetchall(),
        [own["name"] for own in query["strategies"] if own["status"] == "ok"],
    )

    def like(value, sample):
        # DuckDB averages decimals as doubles, where Spark rounds half up to four more places.
        if isinstance(value, float) and isinstance(sample, decimal.Decimal):
            return decimal.Decimal(f"{value:.13g}").quantize(sample, decimal.ROUND_HALF_UP)
        return value

    found = {name: read(answers / query["name"] / f"{name}.parquet") for name in checked}
    samples = [
        next((value for value in column if value is not None), None) for column in zip(*found["naive"], strict=True)
    ]
    expected = multiset([[like(value, sample) for value, sample in zip(row, samples, strict=True)] for row in expected])
    for name, rows in found.items():
        assert multiset(rows) == expected, f"{answers}, {name}: {sql}"
    return len(checked)


def test_random_queries_under_every_strategy(random_cases):
    checked = 0
    for case in random_cases:
        database, queries = connect([case / "l", case / "r"]), json.loads((case / "record.json").read_text())["queries"]
        checked += sum(check(database, query, case / "answers") for query in queries)
    assert checked > 1000


@pytest.mark.parametrize("name", sorted({path.stem for path in (PROJECT / "scenarios").iterdir()} - {"orders"}))
def test_built_in_scenarios(name):
    call("generate", name, "--scale", 0.004, "--out", "data")
    record = skewbench("run", name, "--scale", 0.004, "--runs", 1, "--strategy", "all", "--keep", "answers", code=None)
    database = connect(path for path in Path("data").iterdir() if path.is_dir())
    assert all(check(database, query, Path("answers")) for query in record["queries"])
