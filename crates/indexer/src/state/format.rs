//! The format of our own tables: the state, the ledgers and the lease. It stands in the state
//! table's comment, so that it is known before anything is read or written.

use ontograph_planner::sql;

use super::TABLE;
use crate::Error;
use crate::catalog::GraphCatalog;

/// The statements that lead from one format to the next, for a graph database and its tables. They
/// must do no harm when they run twice: a crash can come before the new format is noted.
type Upgrade = fn(&str, &GraphCatalog) -> Vec<String>;

/// The first leads from format 1 to 2. Add to the end, and never edit one that was released.
const UPGRADES: &[Upgrade] = &[];

const PREFIX: &str = "ontograph format ";

/// For a new state table.
pub(super) fn comment() -> String {
    comment_of(UPGRADES.len() + 1)
}

fn comment_of(format: usize) -> String {
    sql::text(format!("{PREFIX}{format}"))
}

/// What brings the graph's format up to ours, in order. A newer format is refused.
pub(crate) fn upgrades(database: &str, graph: &GraphCatalog) -> Result<Vec<String>, Error> {
    steps(database, graph, UPGRADES)
}

fn steps(database: &str, graph: &GraphCatalog, upgrades: &[Upgrade]) -> Result<Vec<String>, Error> {
    let Some(table) = graph.tables.get(TABLE) else { return Ok(Vec::new()) };
    let found = table.comment.strip_prefix(PREFIX).and_then(|number| number.parse().ok());
    let found: usize = found.ok_or_else(|| Error::DamagedState {
        name: "the table's comment".into(),
        reason: format!("it should be `{PREFIX}` and a number"),
    })?;
    if found > upgrades.len() + 1 {
        return Err(Error::NewerFormat { found, known: upgrades.len() + 1 });
    }
    let due = upgrades.iter().zip(2..).filter(|(_, format)| *format > found);
    let steps = due.flat_map(|(upgrade, format)| {
        let note = format!(
            "ALTER TABLE {} MODIFY COMMENT {}",
            sql::table(database, TABLE),
            comment_of(format)
        );
        upgrade(database, graph).into_iter().chain([note])
    });
    Ok(steps.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::GraphTable;

    fn from(format: usize) -> Result<Vec<String>, Error> {
        let table = GraphTable { uuid: String::new(), comment: format!("{PREFIX}{format}") };
        let graph =
            GraphCatalog { tables: [(TABLE.into(), table)].into(), ..GraphCatalog::default() };
        steps("g", &graph, &[|_, _| vec!["to 2".into()], |_, _| vec!["to 3".into()]])
    }

    #[test]
    fn each_upgrade_is_noted_before_the_next_begins() {
        let note = |format| {
            format!("ALTER TABLE `g`.`ontograph_state` MODIFY COMMENT 'ontograph format {format}'")
        };
        assert_eq!(from(1).unwrap(), ["to 2".into(), note(2), "to 3".into(), note(3)]);
        assert_eq!(from(2).unwrap(), ["to 3".into(), note(3)]);
        assert!(from(3).unwrap().is_empty());
        assert!(matches!(from(4), Err(Error::NewerFormat { found: 4, known: 3 })));
    }
}
