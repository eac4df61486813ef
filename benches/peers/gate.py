"""How often `compare` raises a false alarm, and how often it catches a real slowdown of about 30%.

The slowdown is real work: the query computes 13 columns of equal cost in place of 10, and shuffles nothing.
"""

import contextlib
import itertools
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from common import Json, save, skewbench

# The second has strategies that mostly wait for memory, which the yardstick follows least well.
UNCHANGED = ["zipf-keys --scale 0.2", "burst-merchant --scale 0.01"]
Pair = tuple[str, str]


def costly(columns: int) -> str:
    items = ", ".join(f"length(regexp_replace(line, '[a-m{index}]', '')) AS c{index}" for index in range(columns))
    table = "tables.log = { rows = 100_000, columns.line.text.bytes = [20, 40] }"
    query = f"queries.q = {{ strategies = ['naive'], sql = \"SELECT {items} FROM log\" }}"
    Path(f"{columns}.toml").write_text(f"version = 1\n{table}\n{query}")
    return f"{columns}.toml"


def run(arguments: str, out: str) -> str:
    skewbench("run", *arguments.split(), "--out", out)
    return out


def in_turns(old: str, new: str, count: int) -> Iterator[Pair]:
    for _ in range(count):
        yield "old.json", run(f"{new} --base {old.split()[0]} --base-out old.json", "new.json")


def apart(old: str, new: str, count: int) -> Iterator[Pair]:
    if old == new:
        return itertools.pairwise(run(new, f"{nth}.json") for nth in range(count + 1))
    return ((run(old, "old.json"), run(new, "new.json")) for _ in range(count))


def judge(pairs: Iterable[Pair]) -> Json:
    compared = [skewbench("compare", *pair)["changes"] for pair in pairs]
    ratios = [change["ratio"] for changes in compared for change in changes if change["ratio"]]
    return {
        "comparisons": len(compared),
        "strategies": len(ratios) // len(compared),
        "alarms": sum(any(change["judgement"] == "regressed" for change in changes) for changes in compared),
        "ratios": dict(
            zip(("least", "median", "greatest"), (min(ratios), statistics.median(ratios), max(ratios)), strict=True)
        ),
    }


def measure() -> Json:
    cases = {f"`{arguments}`, unchanged": (arguments, arguments, 40) for arguments in UNCHANGED}
    cases["a query given 30% more work"] = (costly(10), costly(13), 20)
    return {name: {way.__name__: judge(way(*case)) for way in (in_turns, apart)} for name, case in cases.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        save("gate", {"cases": measure()})
