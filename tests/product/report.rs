//! Reports, and that users' text stays text in them.

use crate::support::*;

const HOSTILE: &str = r#"
description = "<script>alert(1)</script> [x](javascript:y) | @team"
tables.t = { rows = 5000, columns = { id.sequence = {}, k = { fake = "word", hot = { "=cmd|<img src=x>" = "60%" } } } }
queries."@1+1<b>".sql = "SELECT k, SUM(id) FROM t GROUP BY k"
"#;

fn reports(ending: &str) -> [String; 2] {
    let folder = Folder::with_scenario(HOSTILE);
    folder.ok("run s.toml --runs 2 --sweep partitions=4,8 --out r.json");
    folder.ok("generate s.toml --out out");
    folder.write("p.json", folder.ok("profile out/t --key k --json"));
    folder.refuses("report r.json --out r.pdf", ".html, .md or .csv");
    folder.refuses("report s.toml --out r.md", "it is not a record");
    ["r", "p"].map(|name| {
        folder.ok(&format!("report {name}.json --out report.{ending}"));
        folder.read(&format!("report.{ending}"))
    })
}

#[test]
fn a_page_opens_with_the_verdict_and_has_no_markup_from_users() {
    let [run, profile] = reports("html");
    assert!(run.find("class=\"verdicts\"") < run.find("<table"));
    for wanted in [
        "Cluster time by partitions",
        "Tasks on 64 slots",
        "Load under naive",
        "The heaviest of",
        "Spark SQL for salted",
    ] {
        has(&run, wanted);
    }
    for page in [run, profile] {
        has(&page, "=cmd|&lt;img src=x&gt;");
        assert!(["<script", "<img", "<b>", "href", "<link"].iter().all(|markup| !page.contains(markup)));
    }
}

#[test]
fn markdown_escapes_markup_links_and_mentions() {
    let [run, profile] = reports("md");
    has(&run, r"&lt;script&gt;alert(1)&lt;/script&gt; \[x\](javascript:y) \| @&#8288;team");
    has(&profile, r"| '=cmd\|&lt;img src=x&gt;' | 3,000 |");
}

#[test]
fn no_cell_of_a_csv_is_a_formula() {
    for (sheet, wanted) in reports("csv").iter().zip(["'@1+1<b>", "'=cmd|<img src=x>"]) {
        let rows: Vec<_> = csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap).collect();
        assert!(rows.iter().flatten().any(|cell| cell == wanted));
        assert!(rows.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
    }
}
