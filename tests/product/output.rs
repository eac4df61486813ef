//! The files that `generate` writes, and that nothing else is lost.

use itertools::{Itertools, izip};

use crate::support::*;

const TABLES: &str =
    "tables.a = { rows = 10, columns.id.sequence = {} }\ntables.b = { rows = 500_000, columns.x.fake = 'uuid' }";

#[test]
fn csv_keeps_null_apart_from_empty_and_quotes_what_needs_it() {
    let folder = Folder::with_scenario(
        r#"[tables.t]
           rows = 5
           columns.id.sequence = {}
           columns."a,b".expr = '''CASE id WHEN 1 THEN '' WHEN 2 THEN 'say "hi"' WHEN 3 THEN 'x,y' WHEN 4 THEN 'two\nlines' END'''"#,
    );
    folder.ok("generate s.toml --format csv --out out");
    assert_eq!(
        folder.read("out/t/part-00000.csv"),
        "id,\"a,b\"\n1,\"\"\n2,\"say \"\"hi\"\"\"\n3,\"x,y\"\n4,\"two\nlines\"\n5,\n"
    );
}

#[test]
fn files_partitions_and_sorting_change_no_value() {
    let columns = "columns.id.sequence = {}\ncolumns.n.range = [-500, 500]\ncolumns.p = { values = ['../up', 'a=b'], nulls = 0.2 }";
    let scenario = |layout: &str| Folder::with_scenario(&format!("[tables.t]\nrows = 300_000\n{layout}\n{columns}"));
    let rows =
        |table: Table| izip!(&table["id"], &table["n"]).map(|(id, n)| format!("{id} {n}")).sorted().collect_vec();
    let plain = rows(scenario("").generated("s.toml", "t"));

    let uneven = scenario("files = ['90%', '10%']\nsort_by = 'n'");
    let sorted = uneven.generated("s.toml", "t");
    let numbers = sorted["n"].iter().map(|n| n.parse::<i32>().unwrap()).collect_vec();
    assert!(numbers[..270_000].is_sorted() && numbers[270_000..].is_sorted() && !numbers.is_sorted());
    assert!(rows(sorted) == plain);

    let partitioned = scenario("partition_by = 'p'\nfiles = 2");
    assert!(rows(partitioned.generated("s.toml", "t")) == plain);
    let folders = ["..%2Fup", "__HIVE_DEFAULT_PARTITION__", "a%3Db"].into_iter().cartesian_product(0..2);
    assert_eq!(
        partitioned.files("out/t"),
        folders.map(|(value, file)| format!("out/t/p={value}/part-0000{file}.csv")).collect_vec()
    );
}

#[test]
fn nothing_is_overwritten_unasked_and_force_removes_only_what_is_listed() {
    let folder = Folder::with_scenario(TABLES);
    folder.ok("generate s.toml --scale 0.1 --out out");
    folder.refuses("generate s.toml --out out", "--force");
    folder.write("out/a/notes.txt", "mine");
    folder.write("out/b/part-00000.csv", "mine");
    folder.refuses("generate s.toml --scale 0.1 --out out --format csv --force", "no manifest lists it");
    folder.ok("generate s.toml --out out --format csv --force --table a");
    assert_eq!(
        folder.files("out"),
        [
            "out/_manifest.json",
            "out/a/notes.txt",
            "out/a/part-00000.csv",
            "out/b/part-00000.csv",
            "out/b/part-00000.parquet"
        ]
    );

    folder.write("out/_manifest.json", folder.read("out/_manifest.json").replace("a/part-00000.csv", "a/../../s.toml"));
    folder.refuses("generate s.toml --out out --force", "outside its table's folder");
}

#[test]
fn the_earlier_output_stands_after_a_kill_an_interrupt_or_a_full_disk() {
    let folder = Folder::with_scenario(TABLES);
    folder.ok("generate s.toml --scale 0.1 --out out");
    let visible = || {
        folder
            .files("out")
            .into_iter()
            .filter(|path| !path.ends_with(".tmp"))
            .map(|path| std::fs::read(folder.path(&path)).unwrap())
            .collect_vec()
    };
    let (before, endless) = (visible(), "skewbench generate s.toml --scale 1000 --out out --force");
    let stopped = |signal| {
        format!("{endless} & until ls out/.skewbench*/b/* 2>/dev/null; do sleep 0.01; done; kill -{signal} $!; wait $!")
    };
    for (script, code) in
        [(stopped("TERM"), 130), (format!("trap '' XFSZ; ulimit -f 100; {endless}"), 3), (stopped("KILL"), 137)]
    {
        assert_eq!(folder.shell(&script).code, code, "{script}");
        assert!(visible() == before, "{script}");
    }
    folder.ok("generate s.toml --scale 0.1 --out out --force");
    assert_eq!(folder.files("out").len(), 3);
}

#[test]
fn the_manifest_waits_for_the_last_shard_and_shards_of_other_data_are_refused() {
    let folder = Folder::with_scenario(TABLES);
    folder.ok("generate s.toml --scale 0.1 --out out --shard 2/2");
    assert!(!folder.path("out/_manifest.json").exists());
    folder.refuses("generate s.toml --scale 0.1 --out out --shard 1/2 --seed 9", "--force");
    folder.ok("generate s.toml --scale 0.1 --out out --shard 1/2");
    assert_eq!(named(&folder.read_json("out/_manifest.json")["tables"], "b")["rows"], 50_000);
}
