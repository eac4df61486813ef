//! Which operators a stage ran. A task names only the metrics that it updated, and the plan says whose those are.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value as Json;

/// As deep as the stack has room for. A plan nests two levels for each operator.
const MAX_DEPTH: i64 = 4000;

#[derive(Debug, Clone, Default)]
pub struct Metric {
    /// The operator that it shows to have run, and its place in the plan, inputs first.
    pub operator: Option<(usize, String)>,
    /// For the rows read from a shuffle, its keys.
    pub keys: Vec<String>,
    pub counts_output: bool,
    pub is_join: bool,
}

/// Whether the JSON may be parsed with no limit on its nesting.
pub fn is_shallow_enough(line: &[u8]) -> bool {
    let (mut depth, mut quoted, mut bytes) = (0, false, line.iter());
    while let Some(byte) = bytes.next().filter(|_| line.len() as i64 > MAX_DEPTH && depth <= MAX_DEPTH) {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth -= 1,
            _ => {}
        }
    }
    depth <= MAX_DEPTH
}

fn children(node: &Json) -> impl Iterator<Item = &Json> {
    node["children"].as_array().into_iter().flatten()
}

fn summary(node: &Json) -> &str {
    node["simpleString"].as_str().unwrap_or_default()
}

pub fn splits_skew(node: &Json) -> bool {
    summary(node).contains("(skew=true)") || children(node).any(splits_skew)
}

/// The items of the list that follows `opening`, without the numbers that Spark gives columns.
fn list_after(summary: &str, opening: &str) -> Vec<String> {
    static NUMBERS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"#\d+L?").ok());
    let (mut items, mut depth) = (vec![String::new()], 0);
    for letter in summary.split_once(opening).map_or("", |(_, rest)| rest).chars() {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        match (letter, items.last_mut()) {
            _ if depth < 0 => break,
            (',', _) if depth == 0 => items.push(String::new()),
            (_, item) => item.into_iter().for_each(|item| item.push(letter)),
        }
    }
    let plain = |item: &String| Some(NUMBERS.as_ref()?.replace_all(item.trim(), "").into_owned());
    items.iter().filter_map(plain).filter(|item| !item.is_empty()).collect()
}

fn title(node: &Json) -> Option<String> {
    let (name, summary) = (node["nodeName"].as_str()?, summary(node));
    let keyed = |what: &str, word: &str, keys: &[String]| {
        if keys.is_empty() { what.to_owned() } else { format!("{what} {word} {}", keys.iter().join(", ")) }
    };
    Some(match name {
        _ if name.contains("Scan") && !name.starts_with("InMemory") => "scan".into(),
        "BroadcastNestedLoopJoin" | "CartesianProduct" => "join".into(),
        _ if name.contains("Join") => keyed(
            if name.starts_with("Broadcast") { "broadcast join" } else { "join" },
            "on",
            &list_after(summary, " ["),
        ),
        _ if name.ends_with("Aggregate") && summary.contains("partial_") => "combine".into(),
        _ if name.ends_with("Aggregate") => keyed("aggregate", "by", &list_after(summary, "=[")),
        "Window" => "window".into(),
        "Generate" => "explode".into(),
        _ => return None,
    })
}

pub fn add_metrics(root: &Json, metrics: &mut HashMap<u64, Metric>) {
    fn size(node: &Json) -> usize {
        1 + children(node).map(size).sum::<usize>()
    }
    /// `reader` is the nearest operator above that has a title.
    fn visit(node: &Json, reader: Option<&(usize, String)>, first: usize, metrics: &mut HashMap<u64, Metric>) {
        let own = title(node).map(|title| (first + size(node), title));
        let is_exchange = node["nodeName"] == "Exchange";
        for metric in node["metrics"].as_array().into_iter().flatten() {
            let known = match metric["name"].as_str().unwrap_or_default() {
                "records read" if is_exchange => {
                    let keys = list_after(summary(node), "hashpartitioning(").into_iter().dropping_back(1).collect();
                    Metric { operator: reader.cloned(), keys, ..Metric::default() }
                }
                "number of output rows" if own.is_some() => {
                    let is_join = own.as_ref().is_some_and(|(_, title)| title.contains("join") || title == "explode");
                    Metric { operator: own.clone(), counts_output: true, is_join, ..Metric::default() }
                }
                _ => continue,
            };
            metrics.insert(super::number(&metric["accumulatorId"]), known);
        }
        children(node).fold(first, |first, child| {
            visit(child, own.as_ref().or(reader).filter(|_| !is_exchange), first, metrics);
            first + size(child)
        });
    }
    visit(root, None, 0, metrics);
}
