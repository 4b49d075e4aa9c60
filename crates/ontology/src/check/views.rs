//! The names in the graph database, each of which has one owner.

use std::collections::HashMap;

use crate::{Code, Diagnostics, Location, TableName};

#[derive(Default)]
pub(super) struct Views {
    owners: HashMap<TableName, String>,
}

impl Views {
    pub fn claim(
        &mut self,
        view: &TableName,
        owner: String,
        location: &Location,
        help: &str,
        found: &mut Diagnostics,
    ) {
        if is_reserved(view.as_str()) {
            let message =
                format!("{owner} would have the view `{view}`, a name kept for our tables");
            let help = "avoid `v<number>_...`, `ontograph_...` and `traversal_path_changes`";
            found.error(Code::ReservedName, location, message, help);
        } else if let Some(first) = self.owners.get(view) {
            let message = format!("{owner} and {first} would both have the view `{view}`");
            found.error(Code::NameClash, location, message, help);
        } else {
            self.owners.insert(view.clone(), owner);
        }
    }
}

fn is_reserved(view: &str) -> bool {
    let version = view.strip_prefix('v').and_then(|rest| rest.split_once('_'));
    version.is_some_and(|(it, _)| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit()))
        || view.starts_with("ontograph_")
        || view == "traversal_path_changes"
}
