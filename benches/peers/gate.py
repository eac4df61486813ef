"""How often `compare` raises a false alarm, and how often it catches a real slowdown of about 30%.

The slowdown is real work: the query computes 13 columns of equal cost in place of 10, and shuffles nothing.
"""

import itertools
import statistics
import tempfile
from pathlib import Path

from common import Json, save, skewbench

# Brief tasks, and long ones that wait for memory, suffer from different noise.
UNCHANGED = ["zipf-keys --scale 0.2", "bot-traffic"]


def costly(path: Path, columns: int) -> Path:
    items = ", ".join(f"length(regexp_replace(line, '[a-m{index}]', '')) AS c{index}" for index in range(columns))
    table = "tables.log = { rows = 100_000, columns.line.text.bytes = [20, 40] }"
    path.write_text(
        f"version = 1\n{table}\nqueries.q = {{ strategies = ['naive'], sql = \"SELECT {items} FROM log\" }}"
    )
    return path


def judge(old: Path, new: Path) -> tuple[bool, list[float]]:
    changes = skewbench("compare", old, new)["changes"]
    return any(change["judgement"] == "regressed" for change in changes), [
        change["ratio"] for change in changes if change["ratio"]
    ]


def measure(folder: Path) -> Json:
    def run(name: str, *arguments: object) -> Path:
        skewbench("run", *arguments, "--out", folder / f"{name}.json")
        return folder / f"{name}.json"

    def unchanged(arguments: str) -> Json:
        judged = [judge(*pair) for pair in itertools.pairwise([run(str(nth), *arguments.split()) for nth in range(41)])]
        return {
            "comparisons": len(judged),
            "strategies": len(judged[0][1]),
            "alarms": sum(alarm for alarm, _ in judged),
        }

    before, after = costly(folder / "before.toml", 10), costly(folder / "after.toml", 13)
    slowed = [judge(run("old", before), run("new", after)) for _ in range(20)]
    return {
        "unchanged": {arguments: unchanged(arguments) for arguments in UNCHANGED},
        "slowed": {
            "comparisons": len(slowed),
            "alarms": sum(alarm for alarm, _ in slowed),
            "median_ratio": statistics.median(ratios[0] for _, ratios in slowed),
        },
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        save("gate", measure(Path(name)))
