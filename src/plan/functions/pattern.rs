//! `LIKE` and regular expressions. Patterns are Java's; one that needs backtracking is refused.

use regex::Regex;

use super::Kernel::Prepared;
use super::Param::{Int, Optional, Text};
use super::{Expr, Function, RowKernel, Typed, literal, string, text, whole};
use crate::data::{Type, Value};

pub static ALL: &[Function] = &[
    Function::new(&["like"], &[Text, Text], |_| Type::Bool, Prepared(|args| like(args, "(?s)"))),
    Function::new(&["ilike"], &[Text, Text], |_| Type::Bool, Prepared(|args| like(args, "(?si)"))),
    Function::new(
        &["rlike", "regexp", "regexp_like"],
        &[Text, Text],
        |_| Type::Bool,
        Prepared(|args| Ok(matches(java(&args[1])?))),
    ),
    Function::new(&["regexp_extract"], &[Text, Text, Optional, Int], |_| Type::String, Prepared(extract)),
    Function::new(&["regexp_replace"], &[Text, Text, Text], |_| Type::String, Prepared(replace)),
    Function::new(&["split"], &[Text, Text, Optional, Int], |_| Type::String.array(), Prepared(split)),
];

fn compile(pattern: &str) -> Typed<Regex> {
    Regex::new(pattern).map_err(|cause| {
        let reason = cause.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        format!("this pattern is not supported: {reason}")
    })
}

/// Java's character classes are ASCII, where Rust's are Unicode.
fn java(pattern: &Expr) -> Typed<Regex> {
    let mut letters = text(literal(pattern, "pattern")?).chars();
    let mut translated = String::new();
    while let Some(letter) = letters.next() {
        match (letter, if letter == '\\' { letters.next() } else { None }) {
            (_, Some(class @ ('d' | 'w' | 's' | 'D' | 'W' | 'S'))) => {
                let name = [('d', "digit"), ('w', "word"), ('s', "space")]
                    .into_iter()
                    .find(|(known, _)| known.eq_ignore_ascii_case(&class));
                translated += &format!(
                    "[[:{}{}:]]",
                    if class.is_uppercase() { "^" } else { "" },
                    name.map_or("", |(_, name)| name)
                );
            }
            (_, Some(plain @ ('<' | '>'))) => translated.push(plain),
            (_, escaped) => translated.extend(std::iter::once(letter).chain(escaped)),
        }
    }
    compile(&translated)
}

fn matches(regex: Regex) -> RowKernel {
    Box::new(move |args| Ok(Value::Bool(regex.is_match(text(&args[0])))))
}

fn like(args: &[Expr], flags: &str) -> Typed<RowKernel> {
    let mut letters = text(literal(&args[1], "pattern")?).chars();
    let mut pattern = String::new();
    while let Some(letter) = letters.next() {
        pattern += &match letter {
            '%' => ".*".into(),
            '_' => ".".into(),
            '\\' => regex::escape(
                &letters
                    .next()
                    .filter(|next| "%_\\".contains(*next))
                    .ok_or("`\\` may escape only %, _ and itself")?
                    .to_string(),
            ),
            plain => regex::escape(&plain.to_string()),
        };
    }
    Ok(matches(compile(&format!("{flags}^{pattern}$"))?))
}

fn extract(args: &[Expr]) -> Typed<RowKernel> {
    let regex = java(&args[1])?;
    let group = args.get(2).map_or(Ok(1), |group| literal(group, "group").map(whole))?;
    let group = usize::try_from(group)
        .ok()
        .filter(|group| *group < regex.captures_len())
        .ok_or(format!("the pattern has no group {group}"))?;
    Ok(Box::new(move |args| {
        string(regex.captures(text(&args[0])).and_then(|found| found.get(group)).map_or("", |found| found.as_str()))
    }))
}

fn replace(args: &[Expr]) -> Typed<RowKernel> {
    let regex = java(&args[1])?;
    let mut letters = text(literal(&args[2], "replacement")?).chars();
    let mut replacement = String::new();
    while let Some(letter) = letters.next() {
        replacement += &match letter {
            '$' => {
                let group = letters
                    .next()
                    .and_then(|digit| digit.to_digit(10))
                    .filter(|group| (*group as usize) < regex.captures_len());
                format!("${{{}}}", group.ok_or("`$` in the replacement must name a group")?)
            }
            '\\' => letters.next().ok_or("the replacement ends in `\\`")?.to_string().replace('$', "$$"),
            plain => plain.to_string(),
        };
    }
    Ok(Box::new(move |args| string(regex.replace_all(text(&args[0]), &replacement))))
}

fn split(args: &[Expr]) -> Typed<RowKernel> {
    let regex = java(&args[1])?;
    if regex.is_match("") {
        return Err("a pattern that matches the empty string is not supported".into());
    }
    Ok(Box::new(move |args| {
        let most = args.get(2).map(whole).filter(|most| *most > 0).map_or(usize::MAX, |most| most as usize);
        Ok(Value::Array(regex.splitn(text(&args[0]), most).map(|part| Value::String(part.into())).collect()))
    }))
}
