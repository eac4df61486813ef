"""Each command on a tiny input, a usual one, and one ten times that."""

import contextlib
import glob
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import Json, once, race, save

# Each size, as a multiple of the usual one, and how often it is timed.
SIZES = {"tiny": (0.001, 5), "usual": (1, 3), "ten times": (10, 1)}
QUERY = "SELECT route, COUNT(DISTINCT card) AS riders, SUM(fare) AS fares FROM trips GROUP BY route"
SCENARIO = """
version = 1
queries.riders = {{ sql = "{query}", strategies = ["naive", "salted"] }}

[tables.trips]
rows = 1_000_000
{layout}

[tables.trips.columns]
trip_id = {{ sequence = {{}} }}
route = {{ range = [1, 3000], format = "R{{:04}}", hot = {{ R0007 = "35%" }} }}
card = {{ range = [1, 5_000_000], zipf = 0.8, nulls = "10%" }}
day = {{ range = [2026-03-01, 2026-04-01] }}
fare = {{ type = "decimal(6,2)", lognormal = {{ median = 3, sigma = 0.4 }} }}
"""


@contextlib.contextmanager
def postgres() -> Iterator[str]:
    """The URL of a new server, on a socket of its own."""
    programs = Path(shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).parent
    # PostgreSQL does not run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=bench", "--encoding=UTF8", "--auth=trust")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h '' -k {folder} -p 5432 -c fsync=off")
        try:
            yield f"postgres://bench@/postgres?host={folder}&port=5432"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def write_event_log(path: Path, tasks: int) -> None:
    """Stages of 200 tasks, each with a straggler, and about as many bytes for a task as Spark writes."""
    updates = [{"ID": nth, "Name": "a metric", "Update": "1", "Value": "1", "Internal": True} for nth in range(40)]
    with path.open("w") as log:
        for task in range(tasks):
            stage, index = divmod(task, 200)
            rows = 9_000_000 if index == 7 else 100_000
            info = {"Task ID": task, "Index": index, "Launch Time": 1, "Finish Time": 1 + rows // 100}
            event = {
                "Event": "SparkListenerTaskEnd",
                "Stage ID": stage,
                "Task End Reason": {"Reason": "Success"},
                "Task Info": {**info, "Accumulables": updates},
                "Task Metrics": {"Shuffle Read Metrics": {"Total Records Read": rows}},
            }
            print(json.dumps(event, separators=(",", ":")), file=log)


def commands(scale: float, database: str) -> dict[str, list[object]]:
    """In an order that makes each one's input before it."""
    for name, layout in {"plain": "", "sorted": 'partition_by = ["day"]\nsort_by = ["card"]'}.items():
        Path(f"{name}.toml").write_text(SCENARIO.format(query=QUERY, layout=layout))
    plain, sized = ["plain.toml", "--scale", scale], ["--scale", scale, "--force", "--out"]
    for kind in ("parquet", "csv"):
        once(["skewbench", "generate", "plain.toml", "--format", kind, *sized, kind])
    # A record grows with its tasks, not with the rows.
    tasks = ["--partitions", max(int(2000 * scale), 200)]
    once(["skewbench", "run", "plain.toml", "--scale", 0.1, *tasks, "--out", "record.json"])
    write_event_log(Path("events"), int(20_000 * scale))
    return {
        "`describe`": ["describe", *plain],
        "`generate`": ["generate", "plain.toml", *sized, "out"],
        "`generate`, partitioned and sorted": ["generate", "sorted.toml", *sized, "out"],
        "`load`": ["load", *plain, "--force", "--to", database],
        "`profile`, Parquet": ["profile", "parquet/trips"],
        "`profile`, CSV": ["profile", "csv/trips"],
        "`clone`": ["clone", "parquet/trips", "--sql", QUERY, "--force", "--out", "clone.toml"],
        "`sql`": ["sql", *plain],
        "`run`": ["run", *plain, "--out", "run.json"],
        "`compare`": ["compare", "record.json", "record.json"],
        "`report`": ["report", "record.json", "--out", "page.html"],
        "`diagnose`": ["diagnose", "events"],
    }


def measure() -> Json:
    figures: Json = {}
    for size, (scale, rounds) in SIZES.items():
        with postgres() as database, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, arguments in commands(scale, database).items():
                figures.setdefault(name, {}).update(race({size: ["skewbench", *arguments]}, rounds))
    return figures


if __name__ == "__main__":
    save("commands", {"commands": measure()})
