//! A clone has the original's shape, and none of its values.

use std::collections::HashMap;

use itertools::{Itertools, izip};

use crate::support::*;

const ORIGINAL: &str = r#"
params.users = 2000
[tables.users]
rows = "${users}"
columns.user = { sequence = {}, format = "PLANTED{}" }
columns.tier.values = { GOLDLEAF = "10%", TINFOIL = "90%" }
[tables.events]
rows = 60_000
columns.user = { ref = "users.user", zipf = 0.9, nulls = "3%", hot = { PLANTED77 = "30%", GHOSTKEY = "5%", "" = "1%" }, orphans = { share = "2%", frequencies = [[3, 400]] } }
columns.page = { range = [918273001, 918293000], zipf = 0.7, nulls = "1%" }
columns.rack = { range = [1, 100_000], collide = { keys = 6, share = "30%" }, type = "int32" }
columns.price = { lognormal = { median = 55, sigma = 1 }, hot = { "98765.4321" = "1%" } }
columns.at.range = [2031-07-19T04:17:23Z, 2031-07-29T09:41:37Z]
columns.note.text.bytes = [100, 300]
bursts = [{ name = "bot", share = "20%", set = { user = "PLANTED5", page.range = [918273001, 918273050], note.text.bytes = 900 } }]
"#;

const SQL: &str = "SELECT e.user, COUNT(DISTINCT page) AS pages -- ask about GOLDLEAF
FROM events e JOIN users u ON e.user = u.user WHERE u.tier IN ('TINFOIL', 'ABSENTEE') OR note LIKE 'SECRETIVE%' GROUP BY 1";

fn original(users: u64) -> (Folder, [Table; 2]) {
    let folder = Folder::with_scenario(ORIGINAL);
    folder.write("q.sql", SQL);
    folder.ok(&format!("generate s.toml --set users={users} --out real"));
    let tables = tables(&folder, &format!("s.toml --set users={users}"));
    (folder, tables)
}

fn tables(folder: &Folder, scenario: &str) -> [Table; 2] {
    [folder.generated(scenario, "events"), folder.table("out/users")]
}

fn joined([events, users]: &[Table; 2]) -> usize {
    let users = users["user"].iter().counts();
    events["user"].iter().filter_map(|user| users.get(user)).sum()
}

/// The distinct pages of the three heaviest users.
fn pages(events: &Table) -> Vec<usize> {
    let by_user = izip!(&events["user"], &events["page"]).into_group_map().into_values().sorted_by_key(Vec::len).rev();
    by_user.take(3).map(|pages| pages.into_iter().filter(|page| !page.is_empty()).unique().count()).collect()
}

#[test]
fn keys_joins_and_widths_are_the_originals() {
    // A small parent keeps its size under --scale, and a large one grows with its children.
    for (users, at_a_tenth) in [(2000, 2000), (150_000, 15_000)] {
        let (folder, real) = original(users);
        has(&folder.ok("clone real/events real/users --sql q.sql --out c.toml"), "joined rows");
        let clone = tables(&folder, "c.toml");
        for (table, column) in [(0, "user"), (0, "page"), (0, "rack"), (1, "user"), (1, "tier")] {
            let shape = |tables: &[Table; 2]| {
                let (values, counts) = (&tables[table][column], frequencies(&tables[table][column]));
                (values.len(), count(values, ""), counts.len(), counts.into_iter().take(99).collect_vec())
            };
            assert_eq!(shape(&clone), shape(&real), "{column}");
        }
        assert_eq!((joined(&clone), pages(&clone[0])), (joined(&real), pages(&real[0])));
        let wide = |events: &Table| {
            izip!(&events["user"], &events["note"])
                .filter(|(_, note)| note.len() > 800)
                .map(|(user, _)| user.clone())
                .collect_vec()
        };
        assert_eq!(frequencies(&wide(&clone[0])).len(), 1);
        let bytes = |events: &Table| events["note"].iter().map(String::len).sum::<usize>() as f64;
        assert!((bytes(&clone[0]) / bytes(&real[0]) - 1.0).abs() < 0.02);
        folder.ok("generate c.toml --out again");
        let racks = folder.json(0, "profile again/events --key rack --top 6");
        assert!(list(&racks["keys"][0]["top"]).iter().map(|top| &top["partition"]).all_equal());

        let small = tables(&folder, "c.toml --scale 0.1");
        assert_eq!(small[1]["user"].len(), at_a_tenth);
        assert!((joined(&small) as f64 / joined(&real) as f64 - 0.1).abs() < 0.002);
        assert!(folder.json(0, "run c.toml --runs 1")["queries"][0]["answer_rows"].as_u64() > Some(100));
    }
}

#[test]
fn no_planted_value_reaches_the_file_unless_asked() {
    let (folder, _) = original(2000);
    folder.ok("clone real/events real/users --sql q.sql --out c.toml");
    let written = folder.read("c.toml");
    for planted in [
        "PLANTED",
        "GHOSTKEY",
        "GOLDLEAF",
        "TINFOIL",
        "ABSENTEE",
        "SECRETIVE",
        "orphan-",
        "91827",
        "91829",
        "98765",
        "04:17",
        "09:41",
    ] {
        assert!(!written.contains(planted), "{planted}");
    }
    has(&written, "\"\" = \"480 rows\"");
    folder.refuses("clone real/events --out c.toml", "--force");

    folder.ok("clone real/events real/users --join events.user=users.user --keep-values --out c.toml --force");
    folder.ok("generate c.toml --out kept");
    let top = |path: &str| {
        folder.json(0, &format!("profile {path}/events --key user --key rack --top 5"))["keys"][0]["top"].clone()
    };
    assert_eq!(top("kept"), top("real"));
}

#[test]
fn twenty_columns_of_the_worst_kind_stay_under_64_kib() {
    let column = |index| {
        format!(
            "columns.a_long_column_name_{index} = {{ range = [1, 400_000], format = 'identifier-{{:020}}', zipf = 0.{} }}",
            3 + index % 7
        )
    };
    let heavy = |index| {
        format!("columns.heavy_column_{index} = {{ range = [1, 150], format = 'identifier-{{:020}}', zipf = 0.1 }}")
    };
    let columns = (0..10).map(column).chain((0..10).map(heavy)).join("\n");
    let folder = Folder::with_scenario(&format!("[tables.t]\nrows = 400_000\n{columns}"));
    folder.ok("generate s.toml --out real");
    folder.ok("clone real/t --out c.toml");
    assert!(folder.read("c.toml").len() < 64 << 10, "{}", folder.read("c.toml").len());
}

#[test]
fn every_type_and_layout_can_be_cloned() {
    let folder = Folder::new();
    folder.write("s.toml", std::fs::read(in_project("tests/stored/v1/every-source.toml")).unwrap());
    let real = folder.json(0, "generate s.toml --out real");
    folder.ok("clone real/parents real/children real/empty --out c.toml");
    let clone = folder.json(0, "generate c.toml --out clone");
    let summary = |manifest: &serde_json::Value| {
        let table = |table: &serde_json::Value| {
            (table["name"].to_string(), (table["rows"].clone(), table["columns"].clone(), list(&table["files"]).len()))
        };
        list(&manifest["tables"]).iter().map(table).collect::<HashMap<_, _>>()
    };
    assert_eq!(summary(&clone), summary(&real));
    for scale in ["0.003", "7"] {
        folder.ok(&format!("generate c.toml --scale {scale} --out clone --force"));
    }
}

#[test]
fn counts_and_ddl_alone_give_a_scenario_with_its_guesses_marked() {
    let folder = Folder::new();
    folder.write("top.csv", "merchant_id,cnt\n424242,70000\n,5000\n171717,900\n989898,400\n");
    folder.write(
        "ddl.sql",
        "CREATE TABLE IF NOT EXISTS dw.orders (order_id BIGINT NOT NULL COMMENT 'a, b', `merchant_id` INT, amount DECIMAL(10,2), tags MAP<STRING, INT>)
         USING parquet PARTITIONED BY (dt STRING) TBLPROPERTIES ('a' = 'b');
         CREATE TABLE merchants (merchant_id INT, name VARCHAR(80), PRIMARY KEY (merchant_id));",
    );
    let given = "--counts orders=top.csv --ddl ddl.sql --rows orders=100000 --rows merchants=3000 --distinct orders.merchant_id=2000";
    has(
        &folder.ok(&format!("clone {given} --join orders.merchant_id=merchants.merchant_id --out c.toml")),
        "orders.tags is left out",
    );
    has(&folder.read("c.toml"), "# Guess: only its type is known.\n[tables.orders.columns.amount]");
    assert!(!folder.read("c.toml").contains("424242"));
    let orders = folder.generated("c.toml", "orders");
    let counts = frequencies(&orders["merchant_id"]);
    assert_eq!((&counts[..3], counts.len(), count(&orders["merchant_id"], "")), (&[70_000, 900, 400][..], 2000, 5000));
    assert_eq!(orders.keys().sorted().collect_vec(), ["amount", "dt", "merchant_id", "order_id"]);
    assert_eq!(folder.json(0, "run c.toml --runs 1")["queries"][0]["answer_rows"], 2000);
    folder.refuses("clone --counts orders=top.csv --rows orders=100 --out d.toml", "more than its --rows");

    folder.write("pairs.csv", "a,b,n\nx,1,500\ny,1,300\nx,2,100\n");
    folder.ok("clone --counts t=pairs.csv --out d.toml");
    let pairs = folder.generated("d.toml", "t");
    assert_eq!(
        frequencies(&izip!(&pairs["a"], &pairs["b"]).map(|(a, b)| format!("{a} {b}")).collect_vec()),
        [500, 300, 100]
    );
}

#[test]
fn the_query_still_finds_its_hot_key_and_names_no_value() {
    let folder = Folder::with_scenario(
        r#"[tables.t]
           rows = 6000
           columns.account = { range = [1000, 9000], hot = { 48151623 = "50%" }, nulls = "1%" }
           columns.day = { range = [2024-03-01, 2024-03-31], hot = { 2024-03-28 = "40%" } }
           columns.at.range = [2024-03-05T10:00:00Z, 2024-03-05T11:00:00Z]"#,
    );
    folder.ok("generate s.toml --out real");
    let cases = [
        ("SELECT day FROM t WHERE day >= '2024-03-25' GROUP BY day HAVING COUNT(*) = 2400", 1),
        ("SELECT account FROM t WHERE account > 48151622 GROUP BY account HAVING COUNT(*) = 3000", 1),
        ("SELECT at FROM t WHERE /*+ 48151623 */ coalesce(account, 0) = 48151623 OR account + 1 = 48151624", 3000),
        ("SELECT DISTINCT date_trunc('second', at) IS NULL, at + INTERVAL 1 HOUR > '2024-03-05 11:37:17' FROM t", 2),
    ];
    for (sql, rows) in cases {
        folder.ok(&format!("clone real/t --sql \"{sql}\" --out c.toml --force"));
        assert_eq!(folder.json(0, "run c.toml --runs 1")["queries"][0]["answer_rows"], rows, "{sql}");
        assert!(["481516", ":17", "text_1"].iter().all(|value| !folder.read("c.toml").contains(value)), "{sql}");
    }
}

#[test]
fn ids_that_pandas_made_floats_are_keys_and_flags_and_dates_keep_their_sense() {
    let folder = Folder::new();
    let row = |row: usize| {
        let id = if row.is_multiple_of(2) { 424_242 } else { row };
        format!("{id}.0,{},2025-03-{:02}\n", u8::from(row >= 300), 1 + row % 30)
    };
    folder.write("t.csv", format!("id,active,day\n{}", (0..3000).map(row).join("")));
    has(&folder.exits(1, "profile t.csv --max-share 45%").out, "id = 424242.0 has 50.0%");
    folder.refuses("clone t.csv --out t.csv --force", "not replaced");
    folder.ok("clone t.csv --out c.toml");
    let clone = folder.generated("c.toml", "t");
    assert_eq!((&frequencies(&clone["id"])[..2], count(&clone["active"], "1")), (&[1500, 1][..], 2700));
    assert!(clone["day"].iter().all(|day| ("2025-03-01"..="2025-04-01").contains(&day.as_str())));
}
