//! The check, as SQL that Spark runs. Only totals and the first differing rows come back.

use itertools::Itertools;

use super::{Settings, Spark, Statement, value};
use crate::data::{Type, series};
use crate::engine::Mismatch;
use crate::engine::answer::{Answer, TOLERANCE};
use crate::engine::explain::Side;
use crate::error::Result;
use crate::plan::Plan;
use crate::words;

const ROWS_FETCHED: u64 = 1000;

pub struct Expected {
    pub answer: Answer,
    digest: Vec<serde_json::Value>,
    /// Those that the reference needs to be right.
    settings: Settings,
}

/// A view's rows, and the sum of their hashes. Spark's hash passes over a null, so that is hashed apart.
fn digest(spark: &Spark, view: &str, columns: usize, settings: &Settings) -> Result<Vec<serde_json::Value>> {
    let values = (0..columns).map(|index| format!("c{index}, c{index} IS NULL")).join(", ");
    let sql = format!("SELECT count(*), string(sum(CAST(xxhash64({values}) AS DECIMAL(28,0)))) FROM {view}");
    Ok(spark.collect(&sql, settings, None)?.concat())
}

impl Expected {
    /// `other` is the query with ties and `rand()` settled another way, if it has any.
    pub fn new(spark: &Spark, query: &Plan, reference: &Statement, other: Option<&Statement>) -> Result<Self> {
        let types = spark.view("expected", reference)?;
        let digest = digest(spark, "expected", types.len(), &reference.settings)?;
        let mut answer = Answer::new(query, digest[0].as_u64().unwrap_or(0));
        answer.fields.iter_mut().zip(types).for_each(|(field, ty)| field.ty = ty);
        let mut expected = Self { answer, digest, settings: reference.settings.clone() };
        if let Some(other) = other {
            let types = spark.view("actual", other)?;
            let shared = expected
                .answer
                .shared(|columns| Ok(expected.unmatched(spark, columns, &types, false, &other.settings)? == [0, 0]))?;
            expected.answer.settle(shared);
        }
        Ok(expected)
    }

    /// Under Spark's `own_plan`, a decimal average goes through doubles, and may be off in its last place.
    pub fn compare(
        &self,
        spark: &Spark,
        statement: &Statement,
        is_rewrite: bool,
        own_plan: bool,
    ) -> Result<Option<Mismatch>> {
        let types = spark.view("actual", statement)?;
        if let Some(problem) = self.answer.type_problem(&types, is_rewrite) {
            return Ok(Some(problem));
        }
        let Some(columns) = self.answer.compared(is_rewrite) else { return Ok(None) };
        if digest(spark, "actual", types.len(), &statement.settings)? == self.digest {
            return Ok(None);
        }
        // The reference runs again here, and must be as exact as it was, unless that would change the other.
        let settings = statement
            .settings
            .clone()
            .into_iter()
            .chain(self.settings.clone().into_iter().filter(|_| !own_plan))
            .collect();
        let [missing, extra] =
            self.unmatched(spark, &columns, &types, own_plan && !self.settings.is_empty(), &settings)?;
        if missing + extra == 0 {
            return Ok(None);
        }

        let texts = ["e", "a"]
            .iter()
            .cartesian_product(&columns)
            .map(|(side, index)| format!(", string({side}{index})"))
            .join("");
        let order = columns.iter().map(|index| format!("coalesce(e{index}, a{index}), ")).join("");
        let sql = format!(
            "{} SELECT en, an{texts} FROM differences ORDER BY {order} en LIMIT {ROWS_FETCHED}",
            self.differences(&columns, &types, false)
        );
        let rows = spark.collect(&sql, &settings, None)?;
        let shown = columns
            .iter()
            .map(|&index| if let Type::Array(_) = types[index] { Type::String } else { types[index].clone() })
            .collect_vec();
        let side = |nth: usize| {
            let own = |row: &Vec<serde_json::Value>| {
                row[2 + nth * shown.len()..].iter().zip(&shown).map(|(text, ty)| value(text, ty)).collect()
            };
            let rows = rows.iter().filter(|row| !row[nth].is_null()).map(own).collect_vec();
            series::from_rows(&rows, &shown).map(|columns| Side { columns, rows: rows.len() })
        };
        let mut mismatch = self.answer.explain([side(0)?, side(1)?], &columns)?;
        if rows.len() as u64 == ROWS_FETCHED {
            let rows = words::counted(self.answer.rows, "row");
            mismatch.reason = format!(
                "of {rows}, {} missing or different, and {} in their place",
                words::count(missing),
                words::count(extra)
            );
            mismatch.largest_error = self.largest_error(spark, &types, &settings)?;
        }
        Ok(Some(mismatch))
    }

    /// How many rows of `expected`, and of `actual`, have no partner in the other.
    fn unmatched(
        &self,
        spark: &Spark,
        columns: &[usize],
        types: &[Type],
        last_place: bool,
        settings: &Settings,
    ) -> Result<[u64; 2]> {
        let sql =
            format!("{} SELECT count(en), count(an) FROM differences", self.differences(columns, types, last_place));
        let counts = spark.collect(&sql, settings, None)?.concat();
        Ok([0, 1].map(|side| counts[side].as_u64().unwrap_or(0)))
    }

    /// Rows that agree in their exact columns are numbered in the order of the others, and paired by number.
    fn differences(&self, columns: &[usize], types: &[Type], last_place: bool) -> String {
        let slack = |index: &usize| match &types[*index] {
            ty if ty.is_float() => {
                Some(format!("{TOLERANCE:e} * least(greatest(abs(e{index}), abs(a{index}), 1), 1e308)"))
            }
            Type::Decimal(_, scale) if last_place && !self.answer.keys.contains(index) => Some(format!("1e-{scale}BD")),
            _ => None,
        };
        let (loose, exact): (Vec<_>, Vec<_>) = columns.iter().partition(|index| slack(index).is_some());
        let numbered = |side: &str, view: &str| {
            let listed = |indices: &[&usize]| indices.iter().map(|index| format!("c{index}, ")).join("") + "0 + 0";
            let items = columns.iter().map(|index| format!("c{index} AS {side}{index}, ")).join("");
            format!(
                "(SELECT {items}row_number() OVER (PARTITION BY {} ORDER BY {}) AS {side}n FROM {view})",
                listed(&exact),
                listed(&loose)
            )
        };
        let same = exact.iter().map(|index| format!("e{index} <=> a{index} AND ")).join("");
        let close = |index: &&usize| {
            Some(format!(" AND (e{index} <=> a{index} OR abs(e{index} - a{index}) <= {})", slack(index)?))
        };
        format!(
            "WITH differences AS (SELECT * FROM {} FULL JOIN {} ON {same}en = an WHERE (en = an{}) IS NOT TRUE)",
            numbered("e", "expected"),
            numbered("a", "actual"),
            loose.iter().filter_map(close).join("")
        )
    }

    fn largest_error(&self, spark: &Spark, types: &[Type], settings: &Settings) -> Result<Option<f64>> {
        let numbers = (0..types.len())
            .filter(|index| types[*index].is_numeric() && !self.answer.keys.contains(index))
            .collect_vec();
        let keys = self.answer.keys.iter().map(|index| format!("c{index}, ")).join("");
        let sums = numbers.iter().map(|index| format!("sum(double(c{index})) AS c{index}, ")).join("");
        let groups = |view: &str| format!("(SELECT {keys}{sums}count(*) FROM {view} GROUP BY ALL)");
        let errors = numbers
            .iter()
            .map(|index| format!("nanvl(abs(try_divide(a.c{index} - e.c{index}, e.c{index})), 0), "))
            .join("");
        let same = self.answer.keys.iter().map(|index| format!("e.c{index} <=> a.c{index} AND ")).join("");
        let sql = format!(
            "SELECT string(max(greatest({errors}double(NULL), NULL))) FROM {} e JOIN {} a ON {same}TRUE",
            groups("expected"),
            groups("actual")
        );
        Ok(value(&spark.collect(&sql, settings, None)?[0][0], &Type::Float64)
            .as_float()
            .filter(|error| error.is_finite()))
    }
}
