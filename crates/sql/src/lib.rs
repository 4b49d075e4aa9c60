//! ClickHouse SQL: the one lexer, the one place that quotes, and a small tree with its printer.
//!
//! ```text
//! names, values --quote--> expressions --Select, Insert, Command--> tree --Display--> text
//! SQL of an author or a server --lexer--> tokens
//! ```
//!
//! Tables, steps, joins and clauses are nodes of the tree. An expression is a leaf: text whose
//! names and values went through [`name`] and [`text`].

mod brackets;
mod command;
mod expression;
mod insert;
pub mod lexer;
mod print;
mod query;
mod quote;
mod scan;
mod table;

pub use brackets::{Token, levels, replaced, tokens, variables};
pub use command::{Command, SelectPrivilege};
pub use expression::{
    cast, default, global_in, global_not_in, in_any, int128, is_in, list, nested, not_in, texts,
    tuple,
};
pub use insert::{Insert, LakeUse};
pub use print::indent;
pub use query::{
    Join, JoinKind, Query, Relation, Select, authored, function, step, try_union, union,
};
pub use quote::{TableRef, column, name, system, table, text, unqualified};
pub use scan::{compact, on_one_line, rename_columns, split_list, unquote};
pub use table::{Alteration, TableDefinition};

/// A whole statement that was built as a tree. What it prints can be sent.
pub trait Node: std::fmt::Display {}

impl Node for Select {}
impl Node for Query {}
impl Node for Insert {}
impl Node for Command {}
impl<T: Node> Node for &T {}
