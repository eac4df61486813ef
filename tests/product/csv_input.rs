//! CSV as people save it reads as the clean file does.

use std::io::Write;

use itertools::Itertools;

use crate::support::*;

/// The code is a plain number for 150 rows, and then is not.
fn clean() -> String {
    let row = |id: u32| {
        let code = if id == 151 { "007".into() } else { (id % 10).to_string() };
        format!(
            "{id},{code},{},{}\n",
            ["Zoë", "Ann"][id as usize % 2],
            if id.is_multiple_of(7) { String::new() } else { format!("{id}.25") }
        )
    };
    format!("id,code,name,price\n{}", (1..=200).map(row).join(""))
}

fn rows(name: &str, content: impl AsRef<[u8]>, options: &str) -> Vec<String> {
    let folder = Folder::with_scenario(&format!(
        "queries.q.sql = 'SELECT id, code, name, price FROM t'\n[tables.t]\npath = '{name}'\n{options}"
    ));
    folder.write(name, content);
    folder.ok("run s.toml --strategy naive --runs 1 --keep answers");
    folder.answer("answers/q/naive.parquet")
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let (clean, expected) = (clean(), rows("t.csv", clean(), ""));
    for row in ["151, '007', 'Ann', 151.25", "7, '7', 'Ann', NULL"] {
        assert!(expected.contains(&row.to_owned()), "{row}");
    }
    let saved = [
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("\n5,", "\n\n\n5,") + "\n,,,\n",
        format!("Sales by day\n\n{clean}"),
        format!("Sales by day\n{clean}"),
        format!("Sales by day,,,\n,,,\n{clean}"),
        clean.replace(",\n", ",NA\n"),
        clean.replace(",\n", ",\\N\n"),
        clean.trim_end().to_owned(),
    ];
    saved.iter().for_each(|text| assert_eq!(rows("t.csv", text, ""), expected, "{}", &text[..80]));
    assert_eq!(
        rows("t.csv", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec(), ""),
        expected
    );
    assert_eq!(rows("t.csv", encoding_rs::WINDOWS_1252.encode(&clean).0, "encoding = 'windows-1252'"), expected);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(clean.as_bytes()).unwrap();
    assert_eq!(rows("t.csv.gz", packed.finish().unwrap(), ""), expected);
}

#[test]
fn what_is_ambiguous_is_refused_with_the_option_that_settles_it() {
    let cases: [(&[u8], &str, &str, u64); 10] = [
        (b"k,v\nNA,1\nUS,2\n", "--null-value", "--null-value NA", 1),
        (b"k,v\nZo\xeb,1\nAnn,2\n", "--encoding", "--encoding windows-1252", 2),
        (b"k;v\n1,500;1\n2,250;2\n", "--decimal-comma", "--decimal-comma", 2),
        (b"k,v\n1.234,\"1,2\"\n2.500,\"3,7\"\n", "a point may mark", "--decimal-comma=false", 2),
        (b"k\nnews|local\nsport|golf\nnews|world\n", "may be a title", "--delimiter ,", 3),
        (b"k\neu|1\nus|2\neu|3\n", "may be a title", "--delimiter ,", 3),
        (b"Towns\nk,v\nAnn,Oslo\nBo,Rome\n", "may be a title", "--skip-rows 1", 2),
        (b"Towns\r\nk,v\r\nAnn,Oslo\r\nBo,Rome\r\n", "--skip-rows 1", "--skip-rows 1", 2),
        (b"k,v\na,1\n,\nb,2\n", "--blank-rows", "--blank-rows skip", 2),
        (b"a,1\nb,2\nc,3\n", "--no-header", "--no-header", 3),
    ];
    for (content, cause, option, distinct) in cases {
        let (folder, key) = (Folder::new(), if option == "--no-header" { "_c0" } else { "k" });
        folder.write("t.csv", content);
        folder.refuses(&format!("profile t.csv --key {key}"), cause);
        assert_eq!(
            folder.json(0, &format!("profile t.csv --key {key} {option}"))["keys"][0]["distinct"],
            distinct,
            "{option}"
        );
    }
    let folder = Folder::new();
    folder.write("apart.csv", "Towns\r\n\r\nk,v\r\nAnn,Oslo\r\nBo,Rome\r\n");
    assert_eq!(folder.json(0, "profile apart.csv --key k")["rows"], 2);
    folder.write("t/cut.csv", "k,v,w\n1,2,3\n4,5,6\n7,8");
    folder.refuses("profile t", "cut.csv: line 4 has 2 fields");
}

#[test]
fn keys_that_a_number_or_a_null_would_merge_stay_apart() {
    let folder =
        Folder::with_scenario("tables.t = { rows = 30, columns.k = { values = ['NA', 'NULL', 'US'], even = true } }");
    folder.ok("generate s.toml --format csv --out out");
    folder.write("codes.csv", "k\n1e5\n10e4\n100000\n");
    folder.write("long.csv", "k\n12345678901234567.01\n12345678901234567.02\n1.5\n");
    for path in ["out/t", "codes.csv", "long.csv"] {
        assert_eq!(folder.json(0, &format!("profile {path} --key k"))["keys"][0]["distinct"], 3, "{path}");
    }
}
