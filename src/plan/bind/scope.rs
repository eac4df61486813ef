//! The names that an expression may use. Case does not tell them apart.

use itertools::Itertools;

use super::{Bound, SqlError};
use crate::error::suggest;
use crate::plan::Field;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub columns: Vec<Visible>,
}

#[derive(Debug, Clone)]
pub struct Visible {
    pub relation: Option<String>,
    pub field: Field,
    /// A key that `USING` merged, which only its table's name still reaches.
    pub merged: bool,
}

pub fn same_name(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}

impl Scope {
    pub fn of(fields: &[Field], relation: Option<&str>) -> Self {
        let visible =
            |field: &Field| Visible { relation: relation.map(str::to_owned), field: field.clone(), merged: false };
        Self { columns: fields.iter().map(visible).collect() }
    }

    pub fn beside(&self, other: &Self) -> Self {
        Self { columns: [self.columns.clone(), other.columns.clone()].concat() }
    }

    /// What `*` or `relation.*` stands for.
    pub fn star(&self, relation: Option<&str>) -> Vec<Field> {
        let reached = |column: &&Visible| match relation {
            Some(relation) => column.relation.as_ref().is_some_and(|own| same_name(own, relation)),
            None => !column.merged,
        };
        self.columns.iter().filter(reached).map(|column| column.field.clone()).collect()
    }

    pub fn find(&self, relation: Option<&str>, name: &str) -> Bound<Field> {
        let reached = self.star(relation);
        match reached.iter().filter(|field| same_name(&field.name, name)).unique().collect_vec()[..] {
            [only] => Ok(only.clone()),
            [] if reached.is_empty() && relation.is_some() => Err(self.no_relation(relation.unwrap_or_default())),
            [] => {
                let mend = suggest(name, reached.iter().map(|field| &field.name).unique());
                Err(SqlError {
                    unknown_column: Some(name.to_owned()),
                    ..SqlError::new(format!("there is no column `{name}`"), mend)
                })
            }
            _ => Err(SqlError::new(format!("`{name}` is ambiguous"), format!("say whose it is: table.{name}"))),
        }
    }

    pub fn no_relation(&self, name: &str) -> SqlError {
        let known = self.columns.iter().filter_map(|column| column.relation.as_ref()).unique();
        SqlError::new(format!("no table is called `{name}` here"), suggest(name, known))
    }
}
