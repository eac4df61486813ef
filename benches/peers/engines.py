"""Every built-in scenario on both engines. With --reuse-spark, only the local side is measured again."""

import itertools
import os
import statistics
import sys

from common import Json, built_ins, load, record_of, save, skewbench

# Strategies this far apart on Spark are surely in that order. Closer than the second, the local engine ties them.
CLEAR, TIE = 2.0, 1.1


def times(scenario: str, *engine: object) -> Json:
    """For each query and strategy: its median times, or why it has none."""

    def medians(strategy: Json) -> Json:
        if not strategy["cluster_seconds"]:
            return {"status": strategy["status"]}
        return {kind: statistics.median(strategy[f"{kind}_seconds"]) for kind in ("cluster", "wall")}

    record = skewbench("run", scenario, *engine, "--out", os.devnull) if engine else record_of(scenario)
    print(scenario, record["engine"], file=sys.stderr)
    return {
        f"{scenario} {query['name']}": {own["name"]: medians(own) for own in query["strategies"]}
        for query in record["queries"]
    }


def summarise(local: Json, spark: Json) -> Json:
    pairs, skipped = [], []
    for query, ours in local.items():
        timed = [name for name in ours if "cluster" in ours[name] and "cluster" in spark[query][name]]
        skipped += [
            f"{query}: {name}" for name in ours if ("cluster" in ours[name]) != ("cluster" in spark[query][name])
        ]
        for slow, fast in itertools.permutations(timed, 2):
            ratios = {
                engine: own[query][slow]["cluster"] / own[query][fast]["cluster"]
                for engine, own in (("local", local), ("spark", spark))
            }
            if ratios["spark"] >= CLEAR:
                pairs.append({"query": query, "slow": slow, "fast": fast, **ratios, "agrees": ratios["local"] >= TIE})
    main = [
        (query, name)
        for query in local
        for name in local[query]
        if query.startswith("burst-merchant ") and "wall" in local[query][name]
    ]
    walls = {
        engine: sum(own[query][name]["wall"] for query, name in main)
        for engine, own in (("local", local), ("spark", spark))
    }
    return {"pairs": pairs, "timed_on_one_engine_only": skipped, "main_wall_seconds": walls}


if __name__ == "__main__":
    reuses = "--reuse-spark" in sys.argv
    local: Json = {}
    spark: Json = load("engines")["spark"] if reuses else {}
    for name in built_ins():
        local |= times(name)
        spark |= {} if reuses else times(name, "--engine", "spark", "--runs", 2)
    save("engines", {**summarise(local, spark), "local": local, "spark": spark})
