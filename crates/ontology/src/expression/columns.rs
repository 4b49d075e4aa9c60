//! Finds the columns that an expression reads.

use std::ops::ControlFlow;

use sqlparser::{
    ast::{
        AccessExpr, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Query,
        Visit, Visitor,
    },
    dialect::ClickHouseDialect,
    parser::Parser,
    tokenizer::Token,
};

use super::{ColumnReference, fragment::Fragment};
use crate::ColumnName;

/// Starts of the names of functions whose first argument names a unit or a table.
const TAKE_A_BARE_NAME: [&str; 10] = [
    "dateadd",
    "datediff",
    "datesub",
    "timestampadd",
    "timestampdiff",
    "timestampsub",
    "dictget",
    "dicthas",
    "dictisin",
    "joinget",
];

pub(super) fn read_by(fragment: &Fragment) -> Option<Vec<ColumnReference>> {
    if !fragment.is_small() {
        return None;
    }
    let mut parser = Parser::new(&ClickHouseDialect {}).try_with_sql(&fragment.text).ok()?;
    let expression = parser.parse_expr().ok()?;
    let mut finder = Finder::default();
    let understood =
        parser.peek_token() == Token::EOF && expression.visit(&mut finder).is_continue();
    understood.then_some(finder.columns)
}

#[derive(Default)]
struct Finder {
    columns: Vec<ColumnReference>,
    lambdas: Vec<Vec<String>>,
    subqueries: usize,
    skip_next: bool,
}

impl Finder {
    fn add(&mut self, qualifier: Option<&Ident>, name: &Ident) -> ControlFlow<()> {
        let first = qualifier.unwrap_or(name);
        if first.value.contains('\\') || name.value.contains('\\') {
            return ControlFlow::Break(());
        }
        let is_number = first.quote_style.is_none()
            && ["inf", "infinity", "nan"].iter().any(|word| first.value.eq_ignore_ascii_case(word));
        let is_parameter = self.lambdas.iter().flatten().any(|bound| *bound == first.value);
        let column = ColumnReference {
            qualifier: qualifier.map(|qualifier| qualifier.value.clone()),
            name: ColumnName::new(&name.value),
        };
        if !is_number && !is_parameter && !self.columns.contains(&column) {
            self.columns.push(column);
        }
        ControlFlow::Continue(())
    }
}

impl Visitor for Finder {
    /// The expression has a form whose columns cannot be told.
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if self.subqueries > 0 || std::mem::take(&mut self.skip_next) {
            return ControlFlow::Continue(());
        }
        match expression {
            Expr::Identifier(name) => self.add(None, name)?,
            Expr::CompoundIdentifier(parts) => match parts.as_slice() {
                [qualifier, name] => self.add(Some(qualifier), name)?,
                _ => return ControlFlow::Break(()),
            },
            Expr::CompoundFieldAccess { access_chain, .. }
                if access_chain.iter().any(|access| matches!(access, AccessExpr::Dot(_))) =>
            {
                return ControlFlow::Break(());
            }
            Expr::Lambda(lambda) => {
                self.lambdas.push(lambda.params.iter().map(|it| it.name.value.clone()).collect());
            }
            // `{name:Type}` is a parameter, which sqlparser takes for a dictionary.
            Expr::Dictionary(fields) => match fields.as_slice() {
                [field] if matches!(*field.value, Expr::Identifier(_)) => self.skip_next = true,
                _ => return ControlFlow::Break(()),
            },
            Expr::Function(function) => self.skip_next = starts_with_bare_name(function),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if self.subqueries == 0 && matches!(expression, Expr::Lambda(_)) {
            self.lambdas.pop();
        }
        ControlFlow::Continue(())
    }
}

fn starts_with_bare_name(function: &Function) -> bool {
    let FunctionArguments::List(list) = &function.args else { return false };
    let Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(first))) = list.args.first() else {
        return false;
    };
    let name = function.name.to_string().to_lowercase().replace('_', "");
    matches!(first, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
        && TAKE_A_BARE_NAME.iter().any(|start| name.starts_with(start))
}
