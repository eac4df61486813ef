//! The regression gate, on records whose times are set here.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::*;

const TIMES: [f64; 5] = [1.00, 1.02, 0.99, 1.01, 1.03];

fn strategy(record: &mut Json, index: usize) -> &mut Json {
    &mut record["queries"][0]["strategies"][index]
}

fn set_times(record: &mut Json, index: usize, factor: f64) {
    strategy(record, index)["cluster_seconds"] = TIMES.map(|time| time * factor).into();
    strategy(record, index)["disturbance"] = 0.into();
}

fn set_yardstick(record: &mut Json, calm: f64, usual: f64) {
    record["queries"][0]["yardstick"] = json!({ "calm_seconds": calm, "usual_seconds": usual });
}

/// Compares a stored record, from a steady machine, with itself as `change` leaves it.
fn compare(code: i32, options: &str, change: impl FnOnce(&mut Json)) -> String {
    let folder = Folder::new();
    let mut record = folder.read_json(&in_project("tests/stored/v1/record.json").to_string_lossy());
    (0..2).for_each(|index| set_times(&mut record, index, 1.0));
    strategy(&mut record, 1)["wall_seconds"] = TIMES.into();
    set_yardstick(&mut record, 1.0, 1.0);
    folder.write("old.json", record.to_string());
    change(&mut record);
    folder.write("new.json", record.to_string());
    let output = folder.exits(code, &format!("compare old.json new.json {options}"));
    output.out + &output.err
}

#[test]
fn a_slowdown_must_be_both_significant_and_over_the_threshold() {
    has(&compare(0, "--strict", |_| ()), "No regression.");
    has(&compare(1, "", |new| set_times(new, 1, 1.3)), "+30.0%  REGRESSED: slower");
    compare(0, "--strict", |new| set_times(new, 1, 1.08));
    compare(0, "--threshold 40%", |new| set_times(new, 1, 1.3));
    compare(0, "--metric wall", |new| set_times(new, 1, 1.3));
    has(&compare(0, "", |new| set_times(new, 1, 0.5)), "improved");
    compare(1, "--threshold 5%", |new| set_times(new, 1, 1.08));
    compare(0, "--strict", |new| strategy(new, 1)["cluster_seconds"] = json!([1.0, 1.4, 1.5, 1.6, 2.0]));
    has(&compare(0, "", |new| strategy(new, 1)["cluster_seconds"] = json!([9.0])), "too few");
}

#[test]
fn what_the_machine_explains_is_no_slowdown() {
    let slowed = |factor, calm, usual| {
        move |new: &mut Json| {
            set_times(new, 0, calm);
            set_times(new, 1, factor);
            set_yardstick(new, calm, usual);
        }
    };
    has(&compare(0, "--strict", slowed(1.3, 1.3, 1.3)), "+30.0%");
    has(&compare(1, "", slowed(1.04, 0.8, 0.8)), "+30.0%  REGRESSED");
    has(&compare(0, "", slowed(1.13, 1.0, 1.1)), "within the noise of 15.0%");
    compare(1, "--strict", slowed(1.13, 1.0, 1.1));
    compare(1, "", slowed(1.2, 1.0, 1.1));
    has(&compare(0, "", slowed(1.3, 1.0, 1.4)), "within the noise of 40.0%");
    let disturbed = |new: &mut Json| {
        set_times(new, 1, 1.3);
        strategy(new, 1)["disturbance"] = 0.3.into();
    };
    compare(0, "--strict", disturbed);
    let unsettled = |new: &mut Json| {
        set_times(new, 1, 1.3 * 1.4);
        strategy(new, 1)["disturbance"] = 0.4.into();
    };
    has(&compare(0, "", unsettled), "within the noise of 40.0%");
}

#[test]
fn waiting_for_a_core_is_no_slowdown_in_wall_time() {
    let waited = |share: f64| {
        move |new: &mut Json| {
            strategy(new, 1)["wall_seconds"] = TIMES.map(|time| time * 1.8).into();
            strategy(new, 1)["waiting"] = share.into();
        }
    };
    compare(1, "--metric wall", waited(0.01));
    has(&compare(0, "--metric wall", waited(0.7)), "within the noise of 140.0%");
}

#[test]
fn times_that_cannot_be_are_inconclusive() {
    let edits: [fn(&mut Json); 5] = [
        |new| strategy(new, 1)["cluster_seconds"][0] = 0.into(),
        |new| strategy(new, 1)["cluster_seconds"][0] = (-1).into(),
        |new| strategy(new, 1)["cluster_seconds"] = json!([]),
        |new| strategy(new, 1)["disturbance"] = (-2).into(),
        |new| set_yardstick(new, 0.0, 1.0),
    ];
    edits.into_iter().for_each(|edit| has(&compare(1, "--strict", edit), "need times above zero"));
}

#[test]
fn with_no_yardstick_the_samples_show_the_noise() {
    let unmeasured = |times: [f64; 5]| {
        move |new: &mut Json| {
            new["queries"][0]["yardstick"] = Json::Null;
            strategy(new, 1)["cluster_seconds"] = times.into();
        }
    };
    compare(1, "", unmeasured([1.2, 1.21, 1.22, 1.6, 1.7]));
    has(&compare(0, "", unmeasured([1.2, 1.3, 1.5, 1.6, 1.7])), "within the noise of 27.0%");
}

#[test]
fn a_worse_answer_a_lost_strategy_or_a_grown_count_fails() {
    for status in ["wrong", "failed", "skipped", "lossy"] {
        has(&compare(1, "", |new| strategy(new, 1)["status"] = status.into()), &format!("now {status}"));
    }
    has(&compare(1, "", |new| _ = new["queries"][0]["strategies"].as_array_mut().unwrap().remove(1)), "vanished");
    let grow = |count: &mut Json| *count = (count.as_u64().unwrap() + 1).into();
    has(&compare(1, "", |new| grow(&mut strategy(new, 1)["stages"][0]["shuffle_bytes"])), "the shuffle grew");
    let tasks = |new: &mut Json| {
        strategy(new, 1)["stages"][1]["tasks"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|task| grow(&mut task["rows_in"]))
    };
    has(&compare(1, "", tasks), "the largest task");
}

#[test]
fn another_machine_is_judged_by_ratios_to_naive() {
    has(&compare(2, "", |new| new["queries"][0]["cluster"]["slots"] = 9.into()), "`slots` was 4 and is 9");
    let elsewhere = |factors: [f64; 2]| {
        move |new: &mut Json| {
            new["machine"]["cpu"] = "another".into();
            factors.into_iter().enumerate().for_each(|(index, factor)| set_times(new, index, factor));
        }
    };
    has(&compare(0, "--strict", elsewhere([3.0, 3.0])), "ratio to naive");
    has(&compare(1, "", elsewhere([0.5, 0.75])), "+50.0%");
    let edited = compare(1, "--strict", |new| {
        elsewhere([40.0, 4.0])(new);
        new["queries"][0]["sql"] = "SELECT 1".into();
    });
    has(&edited, "the query changed, so `naive` is no measure");
    assert!(!edited.contains("improved"), "{edited}");
}

#[test]
fn other_data_is_refused_and_other_sql_is_not() {
    let folder = Folder::new();
    folder.ok("init bot-traffic");
    let run = |name: &str, arguments: &str| {
        folder.ok(&format!("run bot-traffic.toml --runs 1 --strategy combined --out {name}.json {arguments}"))
    };
    run("old", "--scale 0.001");
    let cases = [
        ("--scale 0.002", "the scale was 0.001 and is 0.002"),
        ("--scale 0.001 --seed 3", "the seed was 0 and is 3"),
        ("--scale 0.001 --set crawler=9%", "crawler was 50% and is 9%"),
    ];
    for (arguments, difference) in cases {
        run("new", arguments);
        folder.refuses("compare old.json new.json", difference);
    }
    folder.write("bot-traffic.toml", folder.read("bot-traffic.toml").replace("AS bytes", "AS bytes, MAX(at)"));
    run("new", "--scale 0.001");
    folder.exits(1, "compare old.json new.json --out pr.md");
    let rows = folder
        .read("pr.md")
        .lines()
        .filter(|line| line.starts_with("| bytes_per_client | combined |"))
        .map(String::from)
        .collect_vec();
    has(&rows[0], "REGRESSED: the shuffle grew");
}

#[test]
fn a_table_is_the_same_until_it_or_its_parent_changes() {
    let folder = Folder::new();
    let run = |name: &str, keys: &str, more: &str| {
        let parents = format!("tables.parents = {{ rows = 50, columns.id.sequence.step = {keys} }}");
        let children = "tables.children = { rows = 900, columns.id.ref = 'parents.id' }";
        folder.write("s.toml", format!("version = 1\n{parents}\n{children}\n{more}"));
        folder.ok(&format!("run s.toml --runs 1 --strategy naive --out {name}.json"));
    };
    let query = "queries.q.sql = 'SELECT id FROM children LIMIT 7'";
    run("old", "1", query);
    run("new", "1", &format!("tables.more = {{ rows = 5, columns.k.constant = 1 }}\n{}", query.replace('7', "3")));
    has(&folder.ok("compare old.json new.json"), "In q, the SQL changed; the answer had 7 rows and has 3.");
    run("new", "2", query);
    folder.refuses("compare old.json new.json", "different data: the tables' definitions or files differ (children)");
}

#[test]
fn a_base_runs_in_turns_and_is_checked_against_its_own_answers() {
    let table = "version = 1\ntables.t = { rows = 900, columns.k = { range = [1, 30], even = true } }";
    let query = |name: &str, most: u32| {
        format!("queries.{name}.sql = 'SELECT k, COUNT(*) FROM t WHERE k <= {most} GROUP BY k'")
    };
    let folder = Folder::new();
    folder.write("old.toml", [table, &query("gone", 1), &query("both", 20)].join("\n"));
    folder.write("new.toml", [table, &query("both", 10), &query("added", 2)].join("\n"));
    folder.ok("run new.toml --out new.json --base old.toml --base-out old.json --runs 2 --sweep slots=2,3 --keep kept");
    let [old, new] = ["old.json", "new.json"].map(|path| folder.read_json(path)["queries"].clone());
    let rows = |queries| list(queries).iter().map(|query| query["answer_rows"].as_u64().unwrap()).collect_vec();
    assert_eq!([rows(&old), rows(&new)], [[1, 1, 20, 20], [10, 10, 2, 2]]);
    let naive = |query: &Json| named(&query["strategies"], "naive").clone();
    for naive in list(&old).iter().chain(list(&new)).map(naive) {
        assert_eq!((text(&naive["status"]), list(&naive["cluster_seconds"]).len()), ("ok", 2));
    }
    assert_eq!(old[2]["yardstick"], new[0]["yardstick"]);
    assert_eq!(folder.answer("kept/slots=2/both/naive.parquet").len(), 10);
    has(&folder.exits(1, "compare old.json new.json").out, "vanished");
    folder.refuses("run new.toml --out r.json --base old.toml --base-out ./r.json", "the same file");
    folder.refuses("run new.toml --base old.toml --base-out r.json --engine spark", "only on the local engine");
}
