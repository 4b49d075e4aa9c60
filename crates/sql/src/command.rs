//! Every statement that is neither a query nor an `INSERT … SELECT`.

use std::fmt::{self, Display};

use crate::expression::list;
use crate::print::{in_parentheses, indent};
use crate::query::{Query, Relation};
use crate::quote::{TableRef, name, text};
use crate::table::{AS_DEFINER, Alteration, TableDefinition};

/// Names and comments are plain, and are quoted here. A `CREATE` does nothing if the name is taken,
/// unless its variant says otherwise.
#[derive(Debug, Clone)]
#[must_use]
pub enum Command {
    CreateDatabase {
        name: String,
        engine: Option<String>,
    },
    CreateTable {
        table: TableRef,
        definition: Box<TableDefinition>,
        /// Left out if it is empty.
        comment: String,
        /// It fails if the name is taken.
        must_be_new: bool,
    },
    CreateView {
        view: TableRef,
        query: Query,
        comment: String,
        /// It reads with the rights of the user who sends this.
        reads_as_definer: bool,
    },
    CreateMaterializedView {
        view: TableRef,
        to: TableRef,
        query: Query,
        comment: String,
    },
    /// In order. Without `if_exists`, it stops at the first table that is missing.
    Drop {
        tables: Vec<TableRef>,
        if_exists: bool,
        is_sync: bool,
    },
    Exchange(TableRef, TableRef),
    Rename {
        from: TableRef,
        to: TableRef,
    },
    Attach {
        table: TableRef,
        if_detached: bool,
    },
    /// Waits for the statements that use the table, and outlasts a restart.
    Detach(TableRef),
    Alter(TableRef, Vec<Alteration>),
    /// Merges each partition into one part.
    Optimize(TableRef),
    /// Stops the statements that meet a condition on `system.processes`, and waits for them.
    KillQuery(String),
    Describe(Relation),
    /// Waits until this replica of a `Replicated` database has applied all DDL.
    SyncDatabase(String),
    /// A privilege, as it would stand in a `GRANT`.
    CheckGrant(String),
    Grant {
        privilege: String,
        user: String,
    },
    CreateRoles(Vec<String>),
    /// Gives a role settings that its holders cannot change. Each value is a literal.
    FixSettings {
        role: String,
        settings: Vec<(&'static str, String)>,
    },
    GrantRoles {
        roles: Vec<String>,
        to: Vec<String>,
    },
    /// Takes away all that the role was granted before.
    ReplaceGrants {
        role: String,
        privileges: Vec<SelectPrivilege>,
    },
    SetDefaultRole {
        role: String,
        users: Vec<String>,
    },
    /// A restrictive policy that is named after its role. It replaces the one before.
    CreateRowPolicy {
        role: String,
        table: TableRef,
        condition: String,
    },
    DropRowPolicy {
        role: String,
        table: TableRef,
    },
    /// The server passes the command on to every server of the cluster.
    OnCluster(String, Box<Command>),
}

/// The right to read a table, or only some of its columns.
#[derive(Debug, Clone)]
pub struct SelectPrivilege {
    pub table: TableRef,
    pub columns: Option<Vec<String>>,
}

impl Display for SelectPrivilege {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.columns.as_ref().map(|columns| format!("({})", names(columns)));
        write!(formatter, "SELECT{} ON {}", columns.unwrap_or_default(), self.table)
    }
}

impl Command {
    pub fn alter(table: TableRef, alteration: Alteration) -> Self {
        Self::Alter(table, vec![alteration])
    }

    pub fn on_cluster(self, cluster: &str) -> Self {
        Self::OnCluster(cluster.to_owned(), Box::new(self))
    }

    /// The text before and after the place where `ON CLUSTER` goes.
    fn halves(&self) -> (String, String) {
        let whole = |text: String| (text, String::new());
        let commented = |body: String, comment| format!("{body}\nCOMMENT {}", text(comment));
        match self {
            Self::CreateDatabase { name: database, engine } => (
                format!("CREATE DATABASE IF NOT EXISTS {}", name(database)),
                engine.iter().map(|engine| format!(" ENGINE = {engine}")).collect(),
            ),
            Self::CreateTable { table, definition, comment, must_be_new } => (
                format!("CREATE TABLE {}{table}", when(!must_be_new, "IF NOT EXISTS ")),
                if comment.is_empty() {
                    definition.to_string()
                } else {
                    commented(definition.to_string(), comment)
                },
            ),
            Self::CreateView { view, query, comment, reads_as_definer } => {
                // A caller's filter on a table would run with the definer's rights, subqueries and
                // all.
                let unfiltered =
                    when(*reads_as_definer, "\nSETTINGS additional_table_filters = {}");
                let query = in_parentheses(&format!("{query}{unfiltered}"));
                let rights = reads_as_definer.then(|| format!(" {AS_DEFINER}")).unwrap_or_default();
                let body = format!("{rights} AS {query}");
                (format!("CREATE VIEW IF NOT EXISTS {view}"), commented(body, comment))
            }
            Self::CreateMaterializedView { view, to, query, comment } => (
                format!("CREATE MATERIALIZED VIEW IF NOT EXISTS {view}"),
                commented(format!(" TO {to} AS {}", in_parentheses(&query.to_string())), comment),
            ),
            Self::Drop { tables, if_exists, is_sync } => (
                format!("DROP TABLE {}{}", when(*if_exists, "IF EXISTS "), list(tables)),
                when(*is_sync, " SYNC").into(),
            ),
            Self::Exchange(first, second) => whole(format!("EXCHANGE TABLES {first} AND {second}")),
            Self::Rename { from, to } => whole(format!("RENAME TABLE {from} TO {to}")),
            Self::Attach { table, if_detached } => {
                whole(format!("ATTACH TABLE {}{table}", when(*if_detached, "IF NOT EXISTS ")))
            }
            Self::Detach(table) => (format!("DETACH TABLE {table}"), " PERMANENTLY SYNC".into()),
            Self::Alter(table, actions) => {
                (format!("ALTER TABLE {table}"), format!(" {}", list(actions)))
            }
            Self::Optimize(table) => (format!("OPTIMIZE TABLE {table}"), " FINAL".into()),
            Self::KillQuery(condition) => ("KILL QUERY".into(), format!(" WHERE {condition} SYNC")),
            Self::Describe(relation) => whole(format!("DESCRIBE {relation}")),
            Self::SyncDatabase(database) => {
                ("SYSTEM SYNC DATABASE REPLICA".into(), format!(" {}", name(database)))
            }
            Self::CheckGrant(privilege) => whole(format!("CHECK GRANT {privilege}")),
            Self::Grant { privilege, user } => {
                ("GRANT".into(), format!(" {privilege} TO {}", name(user)))
            }
            Self::CreateRoles(roles) => {
                whole(format!("CREATE ROLE IF NOT EXISTS {}", names(roles)))
            }
            Self::FixSettings { role, settings } => {
                let fixed = settings.iter().map(|(name, value)| format!("{name} = {value} CONST"));
                (format!("ALTER ROLE {}", name(role)), format!(" SETTINGS {}", list(fixed)))
            }
            Self::GrantRoles { roles, to } => {
                ("GRANT".into(), format!(" {} TO {}", names(roles), names(to)))
            }
            Self::ReplaceGrants { role, privileges } => {
                let lines: Vec<_> = privileges.iter().map(ToString::to_string).collect();
                let all = if lines.is_empty() { "USAGE ON *.*".into() } else { lines.join(",\n") };
                let rest = format!("\n{}\nTO {} WITH REPLACE OPTION", indent(&all), name(role));
                ("GRANT".into(), rest)
            }
            Self::SetDefaultRole { role, users } => {
                whole(format!("SET DEFAULT ROLE {} TO {}", name(role), names(users)))
            }
            Self::CreateRowPolicy { role, table, condition } => {
                let (role, condition) = (name(role), indent(condition));
                (
                    format!("CREATE ROW POLICY OR REPLACE {role}"),
                    format!(" ON {table} AS RESTRICTIVE FOR SELECT USING\n{condition}\nTO {role}"),
                )
            }
            Self::DropRowPolicy { role, table } => {
                whole(format!("DROP ROW POLICY IF EXISTS {} ON {table}", name(role)))
            }

            Self::OnCluster(cluster, command) => {
                let (head, tail) = command.halves();
                (format!("{head} ON CLUSTER {}", name(cluster)), tail)
            }
        }
    }
}

impl Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, tail) = self.halves();
        write!(formatter, "{head}{tail}")
    }
}

fn when(condition: bool, words: &str) -> &str {
    if condition { words } else { "" }
}

fn names(plain: &[String]) -> String {
    list(plain.iter().map(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Select, table};

    #[test]
    fn the_cluster_follows_the_names_and_precedes_the_rest() {
        let tables = vec![table("g", "a"), table("g", "b")];
        let drop = Command::Drop { tables, if_exists: true, is_sync: true };
        assert_eq!(
            drop.on_cluster("c`").to_string(),
            r"DROP TABLE IF EXISTS `g`.`a`, `g`.`b` ON CLUSTER `c\`` SYNC"
        );
        let actions =
            vec![Alteration::DropPartitionId("7".into()), Alteration::ModifyComment("it's".into())];
        assert_eq!(
            Command::Alter(table("g", "a"), actions).on_cluster("c").to_string(),
            r"ALTER TABLE `g`.`a` ON CLUSTER `c` DROP PARTITION ID '7', MODIFY COMMENT 'it\'s'"
        );
    }

    #[test]
    fn a_table_prints_only_the_parts_that_it_has() {
        let definition = Box::new(TableDefinition {
            elements: vec!["`id` Int64".into()],
            engine: Some("MergeTree".into()),
            order_by: Some("(`id`)".into()),
            ..TableDefinition::default()
        });
        let (table, comment) = (table("g", "a"), "ours".into());
        assert_eq!(
            Command::CreateTable { table, definition, comment, must_be_new: true }.to_string(),
            "CREATE TABLE `g`.`a` (\n    `id` Int64\n)\nENGINE = MergeTree\nORDER BY (`id`)\nCOMMENT 'ours'"
        );
    }

    #[test]
    fn a_view_with_its_definers_rights_takes_no_filters_from_its_caller() {
        let (view, query) = (table("g", "v"), Select::constant().item(1).into());
        let create =
            Command::CreateView { view, query, comment: "".into(), reads_as_definer: true };
        assert_eq!(
            create.to_string(),
            "CREATE VIEW IF NOT EXISTS `g`.`v` DEFINER = CURRENT_USER SQL SECURITY DEFINER AS (\n    \
             SELECT 1\n    SETTINGS additional_table_filters = {}\n)\nCOMMENT ''"
        );
    }

    #[test]
    fn no_privileges_still_replace_the_earlier_ones() {
        assert_eq!(
            Command::ReplaceGrants { role: "r".into(), privileges: Vec::new() }.to_string(),
            "GRANT\n    USAGE ON *.*\nTO `r` WITH REPLACE OPTION"
        );
    }
}
