//! Finds the names in an expression that can only be columns of its row. It gives up on any form
//! that it does not know.

use super::ColumnReference;
use super::reads::BARE_FUNCTIONS;
use crate::ColumnName;
use sql::lexer::{Kind, Token};

const LITERALS: [&str; 6] = ["null", "true", "false", "inf", "infinity", "nan"];
/// These stand before a value.
const PREFIXES: [&str; 11] = [
    "not", "case", "interval", "distinct", "all", "any", "exists", "both", "leading", "trailing",
    "from",
];
/// These stand between two values.
const INFIXES: [&str; 16] = [
    "and", "or", "like", "ilike", "regexp", "rlike", "in", "between", "when", "then", "else",
    "div", "mod", "from", "for", "escape",
];
/// These follow a value, and no other value follows them.
const SUFFIXES: [&str; 8] = ["not", "is", "null", "true", "false", "distinct", "global", "end"];
const UNITS: [&str; 11] = [
    "nanosecond",
    "microsecond",
    "millisecond",
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "quarter",
    "year",
];
/// Starts of the names of functions whose first argument may be a unit, or else a table.
const TAKE_A_UNIT: [&str; 6] =
    ["dateadd", "datediff", "datesub", "timestampadd", "timestampdiff", "timestampsub"];
const TAKE_A_TABLE: [&str; 2] = ["dict", "joinget"];

/// What is known of the text between a pair of brackets.
#[derive(Default)]
struct Level {
    /// In lower case and without underscores.
    function: String,
    /// If its current argument is a lambda, that lambda's parameters.
    parameters: Vec<String>,
}

struct Finder<'a> {
    rest: &'a [Token<'a>],
    before: Option<&'a Token<'a>>,
    levels: Vec<Level>,
    wants_value: bool,
    columns: Vec<ColumnReference>,
}

pub(super) fn named_by(tokens: &[Token<'_>]) -> Option<Vec<ColumnReference>> {
    let (levels, columns) = (vec![Level::default()], Vec::new());
    let mut finder = Finder { rest: tokens, before: None, levels, wants_value: true, columns };
    while let Some(token) = finder.rest.first() {
        finder.step(token)?;
    }
    Some(finder.columns)
}

impl<'a> Finder<'a> {
    fn step(&mut self, token: &'a Token<'a>) -> Option<()> {
        if let Some((parameters, length)) = lambda(self.rest).filter(|_| self.wants_value) {
            self.levels.last_mut()?.parameters.extend(parameters);
            self.pass(length, true);
            return Some(());
        }
        match (token.kind, token.text) {
            (_, "{") => self.pass(group(self.rest), false),
            (_, "(") if self.rest.get(1)?.is_any(&["select", "with", "from"]) => {
                self.pass(group(self.rest), false);
            }
            (_, "(" | "[") => self.open(1, String::new()),
            (_, ")" | "]") => {
                self.levels.pop();
                self.pass(1, false);
            }
            (_, ",") => {
                self.levels.last_mut()?.parameters.clear();
                self.pass(1, true);
            }
            // A member, or the decimals of a number.
            (_, ".") if self.rest.get(1)?.is("*") => return None,
            (_, ".") => self.pass(1 + usize::from(self.rest.get(1)?.kind != Kind::Sign), false),
            (_, ":") if self.rest.get(1)?.is(":") => self.pass_type(2),
            (_, "*") if self.wants_value => return None,
            (Kind::Sign, _) => self.pass(1, true),
            (Kind::Text, _) => self.pass(1, false),
            _ if self.wants_value => self.value(token)?,
            _ if token.is("as") && self.levels.last()?.function == "cast" => self.pass_type(1),
            _ if token.is_any(&INFIXES) => self.pass(1, true),
            _ if token.is_any(&SUFFIXES) || is_unit(token) => self.pass(1, false),
            _ => return None,
        }
        Some(())
    }

    /// At a word or a quoted name where a value is due.
    fn value(&mut self, token: &Token<'_>) -> Option<()> {
        let next = self.rest.get(1);
        let follows = |text| self.before.is_some_and(|it| it.is(text));
        let function = if follows("(") { self.levels.last()?.function.as_str() } else { "" };
        let takes = |starts: &[&str]| starts.iter().any(|start| function.starts_with(start));
        if token.is("columns") && next.is_some_and(|it| it.is("(")) {
            return None;
        } else if token.is_number() || token.is_any(&LITERALS) {
            self.pass(1, false);
        } else if token.is_any(&PREFIXES)
            || (token.is("when") && follows("case"))
            || next.is_some_and(|it| it.kind == Kind::Text)
        {
            self.pass(1, true);
        } else if next.is_some_and(|it| it.is("(")) {
            match self.rest.get(2)?.is_any(&["select", "with"]) {
                true => self.pass(1, true),
                false => self.open(2, token.name()?.to_lowercase().replace('_', "")),
            }
        } else {
            let path = path(self.rest);
            let is_no_column = token.is_any(&BARE_FUNCTIONS)
                || takes(&TAKE_A_TABLE)
                || (takes(&TAKE_A_UNIT) && path.len() == 1 && self.takes_three())
                || (function == "extract" && next.is_some_and(|it| it.is("from")))
                || self
                    .levels
                    .iter()
                    .any(|it| path.first().is_some_and(|p| it.parameters.contains(p)));
            if !is_no_column {
                self.add(&path)?;
            }
            self.pass(2 * path.len() - 1, false);
        }
        Some(())
    }

    /// Whether the call whose first argument is next has at least three.
    fn takes_three(&self) -> bool {
        let (mut rest, mut commas) = (self.rest, 0);
        while let Some(token) = rest.first().filter(|it| !it.is(")") && commas < 2) {
            commas += usize::from(token.is(","));
            rest = &rest[group(rest)..];
        }
        commas == 2
    }

    fn add(&mut self, path: &[String]) -> Option<()> {
        let (qualifier, name) = match path {
            [name] => (None, name),
            [qualifier, name] => (Some(qualifier.clone()), name),
            _ => return None,
        };
        let column = ColumnReference { qualifier, name: ColumnName::new(name) };
        if !self.columns.contains(&column) {
            self.columns.push(column);
        }
        Some(())
    }

    fn open(&mut self, length: usize, function: String) {
        self.levels.push(Level { function, ..Level::default() });
        self.pass(length, true);
    }

    /// Passes `lead` tokens, and the type that follows them.
    fn pass_type(&mut self, lead: usize) {
        self.pass(lead + 1, false);
        if self.rest.first().is_some_and(|it| it.is("(")) {
            self.pass(group(self.rest), false);
        }
    }

    fn pass(&mut self, length: usize, wants_value: bool) {
        let (passed, rest) = self.rest.split_at(length.min(self.rest.len()));
        (self.before, self.rest, self.wants_value) = (passed.last(), rest, wants_value);
    }
}

fn is_unit(token: &Token<'_>) -> bool {
    let word = token.text.to_lowercase();
    UNITS.contains(&word.strip_suffix('s').unwrap_or(&word))
}

/// The names between dots that `tokens` start with.
pub(super) fn path(tokens: &[Token<'_>]) -> Vec<String> {
    let mut names = Vec::new();
    for pair in tokens.chunks(2) {
        let Some(name) = pair[0].name().filter(|_| !pair[0].is_number()) else { break };
        names.push(name);
        if !pair.get(1).is_some_and(|it| it.is(".")) {
            break;
        }
    }
    names
}

/// The number of tokens up to the closing bracket if the first one opens a bracket, and else 1.
fn group(tokens: &[Token<'_>]) -> usize {
    let mut depth = 0_usize;
    let last = tokens.iter().position(|token| {
        depth += usize::from(token.is_any(&["(", "[", "{"]));
        depth = depth.saturating_sub(usize::from(token.is_any(&[")", "]", "}"])));
        depth == 0
    });
    last.map_or(tokens.len(), |at| at + 1)
}

/// The parameters of the lambda that `tokens` start with, and the length up to its body.
fn lambda(tokens: &[Token<'_>]) -> Option<(Vec<String>, usize)> {
    let length = match tokens.first()?.is("(") {
        true => 2 + tokens[1..].iter().position(|it| it.kind == Kind::Sign && !it.is(","))?,
        false => 1,
    };
    let is_arrow = tokens.get(length)?.is("-") && tokens.get(length + 1)?.is(">");
    is_arrow.then(|| (tokens[..length].iter().filter_map(Token::name).collect(), length + 2))
}
