//! Takes erased paths out of the history. Their namespaces' ids stay, since a row that is stored under a
//! former path, or under none, is known as erased only by its owner.

use sql::{Alteration, Select};

use super::Eraser;
use crate::emit::batch::erased::is_trace;
use crate::emit::paths::redacted;
use crate::schema::exclusion::is_redacted;
use crate::schema::{Address, PATH};

/// How many paths are found at once. The statement that redacts them lists each.
const PAGE: usize = 1000;

/// One table of the history.
pub struct Entries {
    pub name: String,
    pub address: Address,
    erased: Select,
    redacted: String,
}

/// None if the graph lacks them.
pub fn entries(eraser: &Eraser<'_>) -> Vec<Entries> {
    let Eraser { history, exclusion, layout, has_history, .. } = eraser;
    let owners =
        history.reader().erased_namespaces(exclusion).map(|it| sql::is_in("namespace_id", it));
    let tables = [(&history.paths, owners), (&history.lookups, exclusion.is_marked(PATH))];
    let tables = tables.into_iter().filter(|_| *has_history).map(|(name, condition)| Entries {
        name: name.clone(),
        address: layout.qualify(name).into(),
        erased: Select::from(layout.qualify(name))
            .filter(format!("{PATH} != '' AND NOT {}", is_redacted(PATH)))
            .filters(condition),
        redacted: redacted(PATH, exclusion.starts_with_organization),
    });
    tables.collect()
}

impl Entries {
    /// The `rows` that still hold an erased path.
    pub fn count(&self) -> Select {
        self.erased.clone().named("count()", "rows")
    }

    /// A page of those paths.
    pub fn paths(&self) -> Select {
        self.erased.clone().distinct().item(PATH).limit(PAGE)
    }

    pub fn redact(&self, paths: &[String]) -> Alteration {
        let condition = format!("{PATH} IN ({})", sql::texts(paths));
        Alteration::Update { column: PATH, value: self.redacted.clone(), condition }
    }

    /// The `rows` that hold an erased id in place of a path.
    pub fn count_traces(&self) -> Select {
        Select::from(&self.address.table).named("count()", "rows").filter(is_trace())
    }
}

/// For a table of the history, once nothing is erased any more.
pub fn delete_traces() -> Alteration {
    Alteration::Delete(is_trace())
}
