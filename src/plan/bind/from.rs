//! `FROM`: tables, subqueries, joins, `LATERAL VIEW`, and the hints that name them.

use itertools::Itertools;
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::scope::same_name;
use super::{
    Binder, Bound, Exprs, MAX_RELATIONS, Scope, SqlError, lowercase_name, name_parts, refuse_any, unsupported,
};
use crate::data::Type;
use crate::error::suggest;
use crate::plan::{Comparison, Expr, Field, Join, JoinKind, Operator, Origin, Plan, Scan, Side, coerce, functions};

/// Rows, and the names by which their columns go.
pub(super) struct Relation {
    pub plan: Plan,
    pub scope: Scope,
    /// Whether a hint asks for it to be broadcast.
    hinted: bool,
}

impl Binder<'_> {
    /// `broadcast` is the names in the select's broadcast hints.
    pub(super) fn from(&mut self, select: &ast::Select, broadcast: &[String]) -> Bound<Relation> {
        let mut all: Option<Relation> = None;
        for item in &select.from {
            all = Some(self.joined(all, item, broadcast)?);
        }
        let mut all = all.unwrap_or(Relation { plan: Plan::one_row(), scope: Scope::default(), hinted: false });
        if let Some(name) =
            broadcast.iter().find(|name| all.scope.star(Some(name)).is_empty() && !names_a_join_side(select, name))
        {
            return Err(all.scope.no_relation(name).on(select));
        }
        for view in &select.lateral_views {
            let array = Exprs::new(self, &all.scope).exploded(&view.lateral_view)?;
            let item =
                Field::new(view.lateral_col_alias.first().map_or("col", |name| &name.value), array.element_type());
            all.scope = all
                .scope
                .beside(&Scope::of(std::slice::from_ref(&item), Some(&lowercase_name(&view.lateral_view_name))));
            all.plan = all.plan.then(Operator::Explode { array, item, outer: view.outer });
        }
        Ok(all)
    }

    /// `before` is what stood before a comma, which joins from the left like any other join.
    fn joined(
        &mut self,
        before: Option<Relation>,
        item: &ast::TableWithJoins,
        broadcast: &[String],
    ) -> Bound<Relation> {
        let mut all = self.factor(&item.relation, broadcast).map_err(|error| error.on(&item.relation))?;
        for join in &item.joins {
            let right = self.factor(&join.relation, broadcast).map_err(|error| error.on(&join.relation))?;
            all = self.join(all, right, &join.join_operator).map_err(|error| error.on(&join.relation))?;
        }
        match before {
            Some(before) => self.join(before, all, &JoinOperator::CrossJoin(JoinConstraint::None)),
            None => Ok(all),
        }
    }

    pub(super) fn count_relation(&mut self) -> Bound<()> {
        self.relations += 1;
        refuse_any(&[(&format!("a query over more than {MAX_RELATIONS} tables"), self.relations > MAX_RELATIONS)])
    }

    fn factor(&mut self, factor: &TableFactor, broadcast: &[String]) -> Bound<Relation> {
        self.count_relation()?;
        let (plan, own_name, alias) = match factor {
            TableFactor::Table { name, alias, args: Some(args), .. } => {
                (self.table_function(&lowercase_name(name), &args.args)?, None, alias)
            }
            TableFactor::Table { name, alias, sample: None, version: None, with_hints, partitions, .. }
                if with_hints.is_empty() && partitions.is_empty() =>
            {
                let parts = name_parts(name);
                (self.table(&parts, alias.as_ref())?, parts.last().cloned(), alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                (self.query(subquery)?, None, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.joined(None, table_with_joins, broadcast);
            }
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => return unsupported("PIVOT or UNPIVOT"),
            other => return unsupported(format!("`{other}` in FROM")),
        };
        let name = alias.as_ref().map(|alias| alias.name.value.clone()).or(own_name);
        let plan = renamed(plan, alias.as_ref())?;
        let hinted = name.as_ref().is_some_and(|name| broadcast.iter().any(|hinted| same_name(hinted, name)));
        Ok(Relation { scope: Scope::of(&plan.fields(), name.as_deref()), plan, hinted })
    }

    fn table(&mut self, parts: &[String], alias: Option<&ast::TableAlias>) -> Bound<Plan> {
        let (full, short) = (parts.join("."), parts.last().cloned().unwrap_or_default());
        if let Some(index) = self.ctes.iter().rposition(|cte| same_name(&cte.alias.name.value, &full)) {
            // A CTE sees only those before it.
            let later = self.ctes.split_off(index);
            let plan = self.query(&later[0].query).and_then(|plan| renamed(plan, Some(&later[0].alias)));
            self.ctes.extend(later);
            return plan;
        }
        let named = |name: &String| self.tables.iter().find(|table| same_name(&table.name, name));
        let table = named(&full).or(named(&short)).ok_or_else(|| {
            SqlError::new(
                format!("there is no table `{full}`"),
                suggest(&short, self.tables.iter().map(|table| &table.name)),
            )
        })?;
        let columns = table.columns.iter().map(|(name, ty)| Field::new(name, ty.clone())).collect_vec();
        let alias = alias.map_or(short, |alias| alias.name.value.clone());
        let scan = Scan {
            table: table.name.clone(),
            written: parts.to_vec(),
            alias,
            rows: table.rows,
            read: columns.clone(),
            columns,
        };
        Ok(Plan { operator: Operator::Scan(scan), inputs: Vec::new() })
    }

    fn table_function(&mut self, name: &str, args: &[ast::FunctionArg]) -> Bound<Plan> {
        let args = Exprs::new(self, &Scope::default()).arguments(args)?;
        let (plan, item) = match (name, &args[..]) {
            ("explode", [array @ Expr { ty: Type::Array(_), .. }]) => Plan::one_row().explode("col", array.clone()),
            ("range", [.., end]) if args.len() <= 2 => {
                let start = if args.len() == 2 { args[0].clone() } else { Expr::long(0) };
                let [start, end] = [coerce::convert(start, &Type::Int64)?, coerce::convert(end.clone(), &Type::Int64)?];
                let (plan, id) = Plan::one_row().explode("id", functions::SEQUENCE.of([start.clone(), end.clone()]));
                let inside = [id.expr().is(Comparison::GreaterOrEqual, start), id.expr().is(Comparison::Less, end)];
                (inside.into_iter().fold(plan, Plan::filter), id)
            }
            _ => return unsupported(format!("this use of `{name}` as a table")),
        };
        Ok(plan.select(&[item]))
    }

    fn join(&mut self, left: Relation, right: Relation, operator: &JoinOperator) -> Bound<Relation> {
        let (kind, constraint) = match operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (JoinKind::Inner, on),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
            JoinOperator::FullOuter(on) => (JoinKind::Full, on),
            JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => (JoinKind::Semi, on),
            JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => (JoinKind::Anti, on),
            _ => return unsupported("this kind of join"),
        };
        let both = left.scope.beside(&right.scope);
        let shared = match constraint {
            JoinConstraint::Using(names) => names.iter().map(lowercase_name).collect(),
            JoinConstraint::Natural => left
                .scope
                .star(None)
                .into_iter()
                .map(|field| field.name)
                .filter(|name| right.scope.find(None, name).is_ok())
                .collect(),
            JoinConstraint::UsingAlias(..) => return unsupported("USING with an alias"),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        let shared = shared
            .iter()
            .map(|name| Ok([left.scope.find(None, name)?, right.scope.find(None, name)?]))
            .collect::<Bound<Vec<_>>>()?;
        let condition = match constraint {
            JoinConstraint::On(on) => Some(coerce::condition(Exprs::new(self, &both).plain(on, "in ON")?)?),
            _ => Expr::all(
                shared
                    .iter()
                    .map(|[left, right]| coerce::compare(Comparison::Equal, left.expr(), right.expr()))
                    .collect::<Result<Vec<_>, _>>()?,
            ),
        };
        if condition.as_ref().is_some_and(Expr::is_random) {
            return Err(SqlError::new("Spark does not allow rand() in a join condition", "compute it in a subquery"));
        }
        let broadcast = [(Side::Right, right.hinted), (Side::Left, left.hinted)]
            .into_iter()
            .find(|(side, hinted)| *hinted && kind.may_split(side.other()));
        let join = Join {
            kind,
            keys: Vec::new(),
            condition,
            broadcast: broadcast.map(|(side, _)| side),
            origin: Origin::fresh(),
        };
        let mut scope = if kind.gives_right() { both } else { left.scope };
        let (plan, keys) = merge_keys(left.plan.join(right.plan, join), kind, &shared)?;
        scope
            .columns
            .iter_mut()
            .filter(|column| shared.as_flattened().contains(&column.field))
            .for_each(|column| column.merged = true);
        Ok(Relation { plan, scope: Scope::of(&keys, None).beside(&scope), hinted: false })
    }
}

/// The one column that each pair of `USING` keys becomes.
fn merge_keys(plan: Plan, kind: JoinKind, shared: &[[Field; 2]]) -> Bound<(Plan, Vec<Field>)> {
    let merged = |[left, right]: &[Field; 2]| {
        let key = match kind {
            JoinKind::Full => coerce::coalesce(vec![left.expr(), right.expr()])?,
            JoinKind::Right => right.expr(),
            _ => left.expr(),
        };
        Ok((left.name.clone(), key))
    };
    Ok(plan.with_columns(shared.iter().map(merged).collect::<Bound<Vec<_>>>()?))
}

/// The right side of a semi or anti join leaves no name in scope, yet a hint may name it.
fn names_a_join_side(select: &ast::Select, name: &str) -> bool {
    select.from.iter().flat_map(|item| &item.joins).any(|join| match &join.relation {
        TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
            same_name(&alias.name.value, name)
        }
        TableFactor::Table { name: own, .. } => name_parts(own).last().is_some_and(|own| same_name(own, name)),
        _ => false,
    })
}

/// Applies the column names in `AS t(a, b)`.
fn renamed(plan: Plan, alias: Option<&ast::TableAlias>) -> Bound<Plan> {
    let Some(names) = alias.map(|alias| &alias.columns).filter(|names| !names.is_empty()) else { return Ok(plan) };
    let fields = plan.fields();
    if names.len() != fields.len() {
        return Err(format!("{} names are given for {} columns", names.len(), fields.len()).into());
    }
    Ok(plan.project(
        names.iter().zip(fields).map(|(name, field)| (Field::new(&name.name.value, field.ty.clone()), field.expr())),
    ))
}
