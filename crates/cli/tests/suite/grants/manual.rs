//! The manual's blocks of `GRANT` statements, each without its `TO`.

use crate::support::repository;

pub fn indexing() -> Vec<String> {
    block("install.md", "## Grants", 0)
}

pub fn lake_repair() -> Vec<String> {
    block("install.md", "### For a lake repair", 0)
}

pub fn replicas() -> Vec<String> {
    block("install.md", "### For replicas", 0)
}

pub fn long_statements() -> Vec<String> {
    block("servers.md", "### Long statements", 0)
}

pub fn access() -> Vec<String> {
    block("tenants.md", "### Grants", 0)
}

pub fn adding_a_reader() -> Vec<String> {
    block("tenants.md", "### Grants", 1)
}

pub fn access_check() -> Vec<String> {
    block("tenants.md", "### access check", 0)
}

pub fn access_on_replicas() -> Vec<String> {
    block("tenants.md", "### On replicas", 0)
}

/// A section's block of SQL, counted from 0.
fn block(page: &str, heading: &str, number: usize) -> Vec<String> {
    let page = std::fs::read_to_string(repository("docs").join(page)).unwrap();
    let (_, rest) = page.split_once(&format!("\n{heading}\n")).unwrap();
    let section = rest.split("\n#").next().unwrap();
    let (block, _) = section.split("```sql").nth(number + 1).unwrap().split_once("```").unwrap();
    let without_grantee = |statement: &str| {
        let mut words: Vec<_> = statement.split_whitespace().collect();
        let to = words.iter().position(|word| *word == "TO").unwrap();
        words.drain(to..to + 2);
        words.join(" ")
    };
    block.trim().split_terminator(';').map(without_grantee).collect()
}
