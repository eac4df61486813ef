"""`run --engine spark` and `generate --engine spark`."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import EVERY_SOURCE, call, multiset, read, scenario, skewbench

TWO_EXECUTORS = ["--engine", "spark", "--master", "local-cluster[2,1,1024]"]


def loads(strategy):
    """The rows in each partition of the first shuffle."""
    return [task["rows_in"] for task in next(stage for stage in strategy["stages"] if stage["reads_shuffle"])["tasks"]]


def test_partitions_have_the_same_rows_as_on_spark():
    arguments = [
        "run",
        "burst-merchant",
        "--scale",
        0.01,
        "--runs",
        1,
        "--query",
        "daily_sales",
        "--strategy",
        "naive",
        "--strategy",
        "salted",
    ]
    local, on_spark = (skewbench(*arguments, *engine)["queries"][0]["strategies"] for engine in ([], TWO_EXECUTORS))
    assert [loads(strategy) for strategy in on_spark] == [loads(strategy) for strategy in local]
    assert loads(on_spark[0])[82] > 70_000


def test_answers_are_checked_in_spark_and_no_secret_is_recorded():
    # Spark splits a partition only between map outputs, so there must be several files.
    for shard in range(1, 5):
        call("generate", "wrong-salting", "--scale", 0.05, "--out", "data", "--shard", f"{shard}/4")
    text = scenario(f"""
        cluster = {{ partitions = 8, slots = 4 }}
        tables.lines.path = "{Path("data/lines").absolute().as_uri()}"
        tables.names.path = "names.csv"
        [queries.q]
        strategies = ["naive", "salted", "filter:keys=1", "adaptive:threshold=1KiB:target=1KiB"]
        sql = "SELECT l.order_id / 7 AS share, n.name FROM lines l LEFT JOIN names n USING (merchant_id)"
        rewrites.close = "SELECT l.order_id * (1 / 7D), n.name FROM lines l LEFT JOIN names n USING (merchant_id)"
        rewrites.inner = "SELECT l.order_id / 7, n.name FROM lines l JOIN names n USING (merchant_id)"
        rewrites.broken = "SELECT l.order_id / (l.order_id - l.order_id), 'x' FROM lines l" """)
    Path("names.csv").write_text("merchant_id;name\n1;big\n2;small\n")
    call(
        "run",
        text,
        "--runs",
        1,
        "--engine",
        "spark",
        "--conf",
        "spark.hadoop.fs.s3a.secret.key=hunter2",
        "--out",
        "r.json",
        code=1,
    )
    assert "hunter2" not in Path("r.json").read_text() + Path("r.html").read_text()
    found = {
        own["name"].split(":")[0]: own for own in json.loads(Path("r.json").read_text())["queries"][0]["strategies"]
    }
    statuses = {
        "naive": "ok",
        "salted": "ok",
        "filter": "lossy",
        "adaptive": "ok",
        "spark-default": "ok",
        "close": "ok",
        "inner": "wrong",
        "broken": "failed",
    }
    assert {name: own["status"] for name, own in found.items()} == statuses
    assert found["adaptive"]["notes"][-1].endswith("fired") and found["spark-default"]["notes"][-1].endswith(
        "did not fire"
    )
    assert found["inner"]["differences"][0].startswith("missing") and "DIVIDE_BY_ZERO" in found["broken"]["reason"]


def test_generated_rows_equal_the_local_ones():
    call("generate", EVERY_SOURCE, "--set", "burst=5%", "--out", "local")
    manifest = skewbench(
        "generate", EVERY_SOURCE, "--set", "burst=5%", "--out", Path("spark").absolute().as_uri(), *TWO_EXECUTORS
    )
    for table in manifest["tables"]:
        assert multiset(read(f"spark/{table['name']}"), digits=17) == multiset(
            read(f"local/{table['name']}"), digits=17
        )
        assert sum(file["rows"] for file in table["files"]) == table["rows"]
    assert "--force" in call("generate", EVERY_SOURCE, "--out", "spark", "--engine", "spark", code=2).stderr


def test_no_spark_or_no_java_gets_a_short_message():
    arguments = ["run", "wrong-salting", "--scale", 0.001, "--engine", "spark"]
    alone = {"PATH": str(Path(shutil.which("skewbench")).parent), "SPARK_HOME": ""}
    assert "no spark-submit" in call(*arguments, env=alone, code=2).stderr
    said = call(*arguments, env={"JAVA_HOME": str(Path("none").absolute())}, code=3).stderr
    assert "Java 17" in said and len(said) < 500 and Path(said.split("log: ")[1].strip(")\n")).is_file()


def test_ctrl_c_ends_the_job():
    def its_processes():
        return subprocess.run(["pgrep", "-f", "[m]arker-of-this-test"], capture_output=True, check=False).stdout.split()

    command = [
        "skewbench",
        "run",
        "wrong-salting",
        "--runs",
        "1000",
        "--engine",
        "spark",
        "--conf",
        "spark.app.name=marker-of-this-test",
    ]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(Path.cwd())}) as run:
        while run.poll() is None and not any(
            "TaskEnd" in log.read_text() for log in Path().glob("skewbench-*/events/local*")
        ):
            time.sleep(0.2)
        assert len(its_processes()) > 1
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    assert not its_processes() and not Path("results").exists()


def test_null_keys_that_an_inner_join_drops_are_not_hot():
    arguments = ["null-heavy", "--scale", 0.001, "--query", "known_events", "--strategy", "salted", "--partitions", 4]
    assert "no hot key" in skewbench("run", *arguments, "--engine", "spark")["queries"][0]["strategies"][0]["reason"]
