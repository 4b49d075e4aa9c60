//! Finds the tables that SQL reads.

use super::columns::path;
use super::reads::Reads;
use sql::lexer::Token;

/// A table's name, after its database if it has one.
pub type TablePath = Vec<String>;

/// Words after which a `,` no longer leads to a table.
const END_OF_FROM: [&str; 13] = [
    "prewhere",
    "where",
    "group",
    "having",
    "window",
    "qualify",
    "order",
    "limit",
    "settings",
    "union",
    "intersect",
    "using",
    "array",
];
/// Table functions whose rows follow from their arguments.
const GENERATORS: [&str; 8] = [
    "numbers",
    "numbers_mt",
    "zeros",
    "generate_series",
    "generateseries",
    "values",
    "format",
    "view",
];
/// `IN` as a function, whose second argument may be a table.
const IN_FUNCTIONS: [&str; 7] =
    ["notin", "globalin", "globalnotin", "nullin", "notnullin", "globalnullin", "globalnotnullin"];
/// These read other rows than the current one, or make several rows of it.
const SPANNING_FUNCTIONS: [&str; 9] = [
    "arrayjoin",
    "unnest",
    "neighbor",
    "runningaccumulate",
    "runningconcurrency",
    "runningdifference",
    "runningdifferencestartingwithfirstvalue",
    "rownumberinblock",
    "rownumberinallblocks",
];

/// What is known of the text between a pair of brackets.
#[derive(Default)]
struct Level {
    /// Tells a query's FROM from that of `extract(day FROM at)`.
    is_query: bool,
    in_from: bool,
    /// Its WITH queries can read themselves.
    is_recursive: bool,
    /// The name of the WITH query that the brackets hold.
    defines: Option<String>,
    /// The WITH queries that have been defined here so far.
    defined: Vec<String>,
}

/// Takes the name after each FROM, JOIN, IN and `,` of a FROM clause, but none that WITH gives.
pub(super) fn find(tokens: &[Token<'_>], reads: &mut Reads) {
    let (mut outer, mut level) = (Vec::<Level>::new(), Level::default());
    let mut wants_table = false;
    for (at, token) in tokens.iter().enumerate() {
        let before = |steps| at.checked_sub(steps).and_then(|at: usize| tokens.get(at));
        let follows = |text| before(1).is_some_and(|it| it.is(text));
        let is_called = tokens.get(at + 1).is_some_and(|it| it.is("("));
        let is_table = std::mem::take(&mut wants_table);
        let is_own = |path: &TablePath| {
            let mut defined = outer.iter().chain([&level]).flat_map(|it| &it.defined);
            matches!(path.as_slice(), [name] if defined.any(|it| it == name))
        };
        let spans_rows =
            (token.is("over") && follows(")")) || (is_called && token.is_any(&SPANNING_FUNCTIONS));
        if spans_rows && !outer.iter().chain([&level]).any(|it| it.is_query) {
            reads.spans_rows = Some(token.text.to_owned());
        }
        match token.text {
            "(" | "[" | "{" => {
                let defines = before(2).and_then(Token::name).filter(|_| follows("as"));
                level.defined.extend(defines.clone().filter(|_| level.is_recursive));
                let inner = Level { defines, in_from: is_table, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
                wants_table = is_table;
            }
            ")" | "]" | "}" => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.defined.extend(inner.defines);
            }
            "," => wants_table = level.in_from,
            _ if follows(".") => {}
            _ if token.is("recursive") && follows("with") => level.is_recursive = true,
            _ if token.is_any(&["select", "with"]) => {
                (level.is_query, level.in_from) = (true, false);
            }
            _ if (token.is("from") && (level.is_query || follows("(")) && !follows("distinct"))
                || (token.is("join") && !follows("array")) =>
            {
                (level.in_from, wants_table) = (true, true);
            }
            _ if is_table && is_called => reads.is_opaque |= !token.is_any(&GENERATORS),
            _ if is_table => {
                let path = path(&tokens[at..]);
                // A view with parameters is called like a function.
                reads.is_opaque |=
                    tokens.get(at + 2 * path.len().max(1) - 1).is_some_and(|it| it.is("("));
                reads.tables.extend((!path.is_empty() && !is_own(&path)).then_some(path));
            }
            _ if token.is("in") && is_called && before(1).is_none_or(starts_a_value) => {
                reads.is_opaque = true;
            }
            _ if token.is("in") => {
                reads.sets.extend(set(&tokens[at + 1..]).filter(|it| !is_own(it)))
            }
            _ if token.is_any(&IN_FUNCTIONS) && is_called => reads.is_opaque = true,
            _ if token.is("using") && is_called => {}
            _ if token.is_any(&END_OF_FROM) => level.in_from = false,
            _ => {}
        }
    }
}

fn starts_a_value(token: &Token<'_>) -> bool {
    token.is_any(&["(", "[", ",", "and", "or", "where", "select"])
}

/// The one name that `tokens` start with, between brackets or not.
fn set(tokens: &[Token<'_>]) -> Option<TablePath> {
    let brackets = tokens.iter().take_while(|it| it.is("(")).count();
    let path = path(&tokens[brackets..]);
    let after = tokens.get((brackets + 2 * path.len()).checked_sub(1)?);
    let is_alone = match brackets {
        0 => after.is_none_or(|it| !it.is("(")),
        _ => after.is_some_and(|it| it.is(")")),
    };
    let is_literal = tokens.get(brackets)?.is_any(&["null", "true", "false"]);
    (is_alone && !is_literal && !path.is_empty()).then_some(path)
}
