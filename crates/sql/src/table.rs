//! What a table is made of, and the changes that `ALTER TABLE` makes to it.

use std::fmt::{self, Display};

use crate::print::{clause, in_parentheses};
use crate::quote::{TableRef, name, text};

/// What follows the name in `CREATE TABLE`. Empty parts are left out.
#[derive(Debug, Clone, Default)]
pub struct TableDefinition {
    /// A table whose columns it takes, and without an `engine` all else too.
    pub like: Option<TableRef>,
    /// Columns, indexes and projections.
    pub elements: Vec<String>,
    pub engine: Option<String>,
    pub partition_by: Option<String>,
    /// An expression, as is `order_by`.
    pub primary_key: Option<String>,
    pub order_by: Option<String>,
    /// Each value is a literal.
    pub settings: Vec<(&'static str, String)>,
}

impl Display for TableDefinition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.like.iter().try_for_each(|table| write!(formatter, " AS {table}"))?;
        if !self.elements.is_empty() {
            write!(formatter, " {}", in_parentheses(&self.elements.join(",\n")))?;
        }
        self.engine.iter().try_for_each(|engine| write!(formatter, "\nENGINE = {engine}"))?;
        self.partition_by.iter().try_for_each(|key| write!(formatter, "\nPARTITION BY ({key})"))?;
        self.primary_key.iter().try_for_each(|key| write!(formatter, "\nPRIMARY KEY {key}"))?;
        self.order_by.iter().try_for_each(|key| write!(formatter, "\nORDER BY {key}"))?;
        let settings = self.settings.iter().map(|(name, value)| format!("{name} = {value}"));
        clause(formatter, "\nSETTINGS", &settings.collect::<Vec<_>>(), ", ")
    }
}

/// One action of an `ALTER TABLE`. Names and comments are plain, and are quoted here.
#[derive(Debug, Clone)]
pub enum Alteration {
    /// Unless the table has it.
    AddColumn {
        name: String,
        data_type: String,
    },
    /// Unless the table has it. The text is what follows `INDEX` in a table's definition.
    AddIndex(String),
    ModifyColumn {
        name: &'static str,
        data_type: String,
    },
    ModifyComment(String),
    /// The value is a literal.
    ModifySetting(&'static str, String),
    ResetSetting(&'static str),
    /// Makes a view read with the rights of the user who sends this.
    ReadAsDefiner,
    /// Shares all the parts of another table.
    AttachAllFrom(TableRef),
    /// By the literal of its key.
    DropPartition(String),
    DropPartitionId(String),
    /// The rows that meet a condition.
    Delete(String),
    /// Sets a column, in the rows that meet a condition.
    Update {
        column: &'static str,
        value: String,
        condition: String,
    },
}

pub(crate) const AS_DEFINER: &str = "DEFINER = CURRENT_USER SQL SECURITY DEFINER";

impl Display for Alteration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match self {
            Self::AddColumn { name: column, data_type } => {
                format!("ADD COLUMN IF NOT EXISTS {} {data_type}", name(column))
            }
            Self::AddIndex(index) => format!("ADD INDEX IF NOT EXISTS {index}"),
            Self::ModifyColumn { name, data_type } => {
                format!("MODIFY COLUMN {} {data_type}", crate::quote::column(name))
            }
            Self::ModifyComment(comment) => format!("MODIFY COMMENT {}", text(comment)),
            Self::ModifySetting(name, value) => format!("MODIFY SETTING {name} = {value}"),
            Self::ResetSetting(name) => format!("RESET SETTING {name}"),
            Self::ReadAsDefiner => format!("MODIFY {AS_DEFINER}"),
            Self::AttachAllFrom(table) => format!("ATTACH PARTITION ALL FROM {table}"),
            Self::DropPartition(key) => format!("DROP PARTITION {key}"),
            Self::DropPartitionId(id) => format!("DROP PARTITION ID {}", text(id)),
            Self::Delete(condition) => format!("DELETE WHERE {condition}"),
            Self::Update { column, value, condition } => {
                format!("UPDATE {column} = {value} WHERE {condition}")
            }
        })
    }
}
