//! Finds the tables of which PostgreSQL may show the user only some rows, without saying so.

use ontograph_planner::emit::postgres::catalog;
use serde::Deserialize;

use super::relations::Relation;
use crate::client::Client;
use crate::error::Error;

#[derive(Deserialize)]
struct Class {
    oid: u32,
    relowner: u32,
    relrowsecurity: bool,
    /// It applies to the owner too.
    relforcerowsecurity: bool,
}

#[derive(Deserialize)]
struct Role {
    oid: u32,
    rolname: String,
    rolsuper: bool,
    rolbypassrls: bool,
}

/// The names of those on which row security applies to `user`.
pub(crate) async fn with_row_security<'a>(
    client: &Client,
    relations: &'a [Relation],
    user: &str,
) -> Result<Vec<&'a str>, Error> {
    let lake = &client.databases.lake;
    let (classes, roles, held) = tokio::try_join!(
        client.fetch::<Class>(catalog::RELATIONS.rows(lake)),
        client.fetch::<Role>(catalog::ROLES.rows(lake)),
        client.fetch_column::<String>(catalog::HELD_ROLES.rows(lake)),
    )?;
    if roles.iter().any(|it| it.rolname == user && (it.rolsuper || it.rolbypassrls)) {
        return Ok(Vec::new());
    }
    let owns = |class: &Class| {
        roles.iter().any(|it| it.oid == class.relowner && held.contains(&it.rolname))
    };
    let applies = |it: &&Class| it.relrowsecurity && (it.relforcerowsecurity || !owns(it));
    let secured: Vec<_> = classes.iter().filter(applies).map(|it| it.oid).collect();
    let found = relations.iter().filter(|it| it.obstacle.is_none() && secured.contains(&it.number));
    Ok(found.map(|it| it.name.as_str()).collect())
}
