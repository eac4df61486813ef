//! `profile`, against counts made here.

use itertools::{Itertools, izip};
use serde_json::json;

use crate::support::*;

const EVENTS: &str = r#"
params = { hot = "30%", rows = 100_000 }
[tables.t]
rows = "${rows}"
files = ["80%", "10%", "10%"]
columns.id.sequence = {}
columns.status.values = { ok = "80%", bad = "20%" }
columns.k = { range = [1, 5000], zipf = 1.1, nulls = "5%", hot = { 77 = "${hot}" } }
columns.device = { fake = "username", hot = { "" = "2%", undefined = "1%" } }
columns.shop.range = [1, 300]
columns.at.range = [2026-01-01T00:00:00Z, 2026-01-02T00:00:00Z]
bursts = [{ name = "sale", share = "20%", set = { shop = 5, at.range = [2026-01-01T20:00:00Z, 2026-01-01T21:00:00Z] } }]
"#;

#[test]
fn counts_are_exact() {
    let folder = Folder::with_scenario(EVENTS);
    let table = folder.generated("s.toml", "t");
    folder.ok("generate s.toml --out parquet");
    for path in ["out/t", "parquet/t", "'parquet/*/*.parquet'"] {
        let profile = folder.json(0, &format!("profile {path} --key k --key status,shop --key device --top 50"));
        let [k, pair, device] = list(&profile["keys"]) else { panic!() };
        let rows = |key: &serde_json::Value| {
            list(&key["top"]).iter().map(|top| top["rows"].as_u64().unwrap() as usize).collect_vec()
        };
        let pairs = frequencies(
            &izip!(&table["status"], &table["shop"]).map(|(status, shop)| format!("{status} {shop}")).collect_vec(),
        );
        assert_eq!(
            [&profile["rows"], &k["nulls"], &k["distinct"], &pair["distinct"]],
            [100_000, 5000, frequencies(&table["k"]).len(), pairs.len()]
        );
        assert_eq!([rows(k), rows(pair)], [&frequencies(&table["k"])[..50], &pairs[..50]]);
        assert!(list(&k["top"]).iter().all(|top| top["rows"] == count(&table["k"], &top["value"][0].to_string())));
        assert_eq!(
            [&pair["top"][0]["value"], &device["empty"], &device["junk"][1]["value"]],
            [&json!(["ok", 5]), &json!(2000), &json!(["undefined"])]
        );
        assert_eq!(list(&k["partitions"]).iter().map(|rows| rows.as_u64().unwrap()).sum::<u64>(), 100_000);
    }
}

#[test]
fn with_no_key_it_ranks_them_and_finds_the_burst_and_the_large_file() {
    let folder = Folder::with_scenario(EVENTS);
    folder.ok("generate s.toml --out out");
    let printed = folder.ok("profile out/t");
    has(&printed, "Burst: at from 2026-01-01 20:00:00 to 2026-01-01 21:00:00 has 23.");
    ["shop = 5 is", "Uneven files: out/t/part-00000.parquet has 80.0%", "████████████"]
        .into_iter()
        .for_each(|wanted| has(&printed, wanted));
    let profile = folder.json(0, "profile out/t");
    assert_eq!(
        list(&profile["keys"]).iter().map(|key| text(&key["columns"][0])).collect_vec(),
        ["k", "shop", "status", "device", "id"]
    );

    folder.ok("generate s.toml --out out --force --set hot=0%");
    let exponent = folder.json(0, "profile out/t --key k")["keys"][0]["zipf"].as_f64().unwrap();
    assert!((exponent - 1.1).abs() < 0.05, "{exponent}");
}

#[test]
fn a_sample_is_random_and_within_its_stated_error() {
    let folder = Folder::with_scenario(&EVENTS.replace("files = [\"80%\", \"10%\", \"10%\"]", "sort_by = 'k'"));
    folder.ok("generate s.toml --out out");
    let profile = folder.json(0, "profile out/t --key k --key id --sample 5%");
    let (margin, read) = (profile["sample"]["margin"].as_f64().unwrap(), profile["sample"]["rows"].as_f64().unwrap());
    assert!((read - 5000.0).abs() < 250.0 && margin < 0.015);
    assert!((profile["keys"][0]["top"][0]["rows"].as_f64().unwrap() / 1e5 - 0.3).abs() < margin);
    assert_eq!(
        [&profile["keys"][1]["distinct"], &profile["keys"][1]["distinct_exact"]],
        [&json!(100_000), &json!(false)]
    );
}

#[test]
fn the_guard_exits_1_and_names_the_key() {
    let folder = Folder::with_scenario(EVENTS);
    for (name, arguments) in [
        ("calm", "--set hot=0%"),
        ("again", "--set hot=0% --seed 2"),
        ("hot", ""),
        ("half", "--set hot=0% --set rows=50000"),
    ] {
        folder.ok(&format!("generate s.toml --out {name} {arguments}"));
    }
    folder.write("old.json", folder.ok("profile calm/t --key k --json"));
    folder.ok("profile again/t --key k --baseline old.json --max-share 20% --max-nulls 5%");
    has(
        &folder.exits(1, "profile hot/t --key k --max-share 20%").out,
        "k = 77 has 30.0% of the rows, over --max-share",
    );
    has(&folder.exits(1, "profile hot/t --key k --max-nulls 0.04").out, "null in k is 5.0%");
    has(&folder.exits(1, "profile hot/t --key k --baseline old.json").out, "New hot key: k = 77");
    has(
        &folder.exits(1, "profile half/t --key k --baseline old.json").out,
        "50,000 rows, and the baseline had 100,000",
    );
    folder.refuses("profile hot/t --key shop --baseline old.json", "no counts of `shop`");
}

#[test]
fn a_truncated_or_mismatched_file_is_named() {
    let folder = Folder::with_scenario(EVENTS);
    folder.ok("generate s.toml --out out");
    folder.write_parquet("out/t/other.parquet", polars::df!("id" => ["x"]).unwrap());
    folder.refuses("profile out/t", "other.parquet");
    folder.write("out/t/other.parquet", &std::fs::read(folder.path("out/t/part-00001.parquet")).unwrap()[..5000]);
    folder.refuses("profile out/t", "other.parquet: it is not Parquet, or is cut short");
}
