"""Other programs read the generated files with the declared types and the same values."""

import json
import tomllib
from pathlib import Path

import duckdb
import jsonschema
import polars
import pyarrow.parquet
import pytest
from support import EVERY_SOURCE, PROJECT, call, multiset, read, scenario, skewbench

DUCKDB_NAMES = {"STRING": "VARCHAR", "INT": "INTEGER", "TIMESTAMP": "TIMESTAMP WITH TIME ZONE"}


def rows(table):
    return multiset(zip(*(column.to_pylist() for column in table.columns), strict=True), digits=17)


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_parquet_in_duckdb_pyarrow_polars_and_spark(spark, compression):
    manifest = skewbench("generate", EVERY_SOURCE, "--out", "parquet", "--compression", compression)
    call("generate", EVERY_SOURCE, "--out", "csv", "--format", "csv")
    for table in manifest["tables"]:
        folder, types = (
            Path("parquet", table["name"]).absolute(),
            [DUCKDB_NAMES.get(ty, ty) for ty in table["columns"].values()],
        )
        # The CSV writer shares no code with the Parquet one, so its text says what the values should be.
        options = f"types = {types}, header = true, allow_quoted_nulls = false, delim = ','"
        expected = rows(duckdb.sql(f"FROM read_csv('csv/{table['name']}/*.csv', {options})").to_arrow_table())
        assert len(expected) == table["rows"]

        in_duckdb, in_spark = duckdb.sql(f"FROM '{folder}/*.parquet'"), spark.read.parquet(str(folder))
        assert [str(ty) for ty in in_duckdb.types] == types
        assert {name: ty.upper() for name, ty in in_spark.dtypes} == table["columns"]
        for found in (
            in_duckdb.to_arrow_table(),
            pyarrow.parquet.read_table(folder),
            polars.read_parquet(folder).to_arrow(),
            in_spark.toArrow(),
        ):
            assert rows(found) == expected


def test_spark_reads_partition_folders_back_as_their_values(spark):
    columns = "columns = { id.sequence = {}, p = { values = ['a/b', '..', '50%', 'x=y é'], nulls = 0.2 } }"
    call("generate", scenario(f"tables.t = {{ rows = 200, {columns} }}"), "--out", "flat")
    call("generate", scenario(f"tables.t = {{ rows = 200, partition_by = 'p', {columns} }}"), "--out", "folders")
    assert multiset(spark.read.parquet(str(Path("folders/t").absolute())).collect()) == multiset(read("flat/t"))


def test_the_json_schema_takes_every_scenario_and_not_a_misspelt_one():
    schema = skewbench("schema")
    for path in [EVERY_SOURCE, *(PROJECT / "scenarios").iterdir()]:
        jsonschema.validate(json.loads(json.dumps(tomllib.loads(path.read_text()), default=str)), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"version": 1, "tables": {"t": {"rows": 1, "columns": {"a": {"rang": [1, 2]}}}}}, schema)
