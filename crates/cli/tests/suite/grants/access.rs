//! `access`, and the runs that keep it current. The engine checks the grants for each statement
//! about roles and policies, and only then finds that it has nowhere to store the change.

use std::sync::{Arc, Mutex};

use ontograph_warehouse::{EngineOptions, EngineUser, Warehouse};

use super::manual;
use super::server::{Server, user, users_who_lack_a_line};
use crate::access::site::{FILES, LAKE, NOTE};
use crate::access::statements::manages_access;
use crate::rig::{Answer, Proxy};
use crate::support::assert_mentions;

/// The change was allowed, and the storage is read-only or missing.
const NOT_STORED: [u32; 2] = [495, 514];

/// With the roles that `apply` would create, and the reader `app`.
pub fn with_roles(options: &mut EngineOptions, mut users: Vec<EngineUser>) {
    let roles = ["reader", "every_tenant", "tenant_1", "tenant_10", "tenant_300"];
    options.roles = roles.map(|role| format!("ontograph_graph_{role}")).into();
    users.push(user(
        "app",
        &[vec!["GRANT ontograph_graph_reader, ontograph_graph_every_tenant".into()]],
    ));
    options.users = users;
}

/// Runs a command, and returns its statements about access, or else what was denied.
///
/// The first of them would end the command, so they are held back, and then sent as its user.
async fn run(server: &Server, user: &str, call: &str) -> Result<String, String> {
    let (login, held) = (server.login(user), Arc::new(Mutex::new(Vec::new())));
    let list = held.clone();
    let proxy = Proxy::new(&login, move |request| {
        if !manages_access(&request.sql()) {
            return request.forward();
        }
        list.lock().unwrap().push(request.sql());
        Answer::done()
    });
    let outcome = server.run(proxy.connection(), call);
    if outcome.code != Some(0) {
        return Err(outcome.failure(1));
    }
    let (warehouse, statements) =
        (Warehouse::connect(&login).unwrap(), held.lock().unwrap().clone());
    for sql in &statements {
        match warehouse.execute(sql).await {
            Err(error) if !error.code().is_some_and(|code| NOT_STORED.contains(&code)) => {
                return Err(error.to_string());
            }
            _ => {}
        }
    }
    Ok(statements.join("\n"))
}

#[tokio::test]
async fn the_listed_grants_apply_access_and_keep_it_current() {
    let (base, access) = (manual::indexing(), manual::access());
    let mut users = users_who_lack_a_line(&base, &access);
    users.push(user("indexer", &[base.clone(), access.clone()]));
    users.push(user("adder", &[base, access.clone(), manual::adding_a_reader()]));
    let server = Server::start(|it| with_roles(it, users), &FILES, LAKE).await;
    let world = &server.world;
    let passes = async |user: &str, call: &str, statements: &[&str]| {
        assert_mentions(run(&server, user, call).await.unwrap(), statements);
    };

    passes(
        "indexer",
        "access apply",
        &["CREATE ROLE", "ALTER ROLE", "CREATE ROW POLICY", "DROP ROW POLICY", "REPLACE OPTION"],
    )
    .await;
    assert_eq!(world.value("EXISTS ontograph_access_trial").await, "0");
    passes("indexer", "index", &["_tenant_10`"]).await;
    assert_mentions(world.value("SHOW CREATE gl_job").await, &["DEFINER = indexer"]);
    let add = "access apply --reader app";
    assert_mentions(run(&server, "indexer", add).await.unwrap_err(), &["ALTER USER"]);
    passes("adder", add, &["SET DEFAULT ROLE", "_every_tenant` TO `app`"]).await;
    world.sql("INSERT INTO users (id, org) VALUES (26, 300)").await;
    passes("indexer", "index", &["_tenant_300` TO `app`"]).await;
    world.write("SCHEMA_VERSION", "2");
    world.write("nodes/note.yaml", NOTE);
    passes("indexer", "migrate", &["`gl_note` AS RESTRICTIVE"]).await;
    passes("indexer", "rollback", &["REPLACE OPTION"]).await;

    for line in 0..access.len() {
        let outcome = run(&server, &format!("without_{line}"), "access apply").await;
        assert_mentions(outcome.unwrap_err(), &["Not enough privileges"]);
    }
}

#[tokio::test]
async fn the_listed_grants_let_access_check_see_what_an_administrator_does() {
    let grants = manual::access_check();
    let mut users = users_who_lack_a_line(&[], &grants);
    users.push(user("auditor", std::slice::from_ref(&grants)));
    users.push(user(
        "nosy",
        &[vec!["GRANT ontograph_graph_reader".into(), "GRANT SELECT ON lake.*".into()]],
    ));
    let server = Server::start(|it| with_roles(it, users), &FILES, LAKE).await;
    server.world.index().await;

    let expected = server.world.run(&["access", "check"]).stdout;
    assert_mentions(&expected, &["has no row policy", "gives a reader SELECT ON lake.*"]);
    assert_eq!(server.run(&server.login("auditor"), "access check").stdout, expected);
    for (line, grant) in grants.iter().enumerate() {
        let outcome = server.run(&server.login(&format!("without_{line}")), "access check");
        assert_ne!(outcome.stdout, expected, "{grant} is not needed");
        outcome.failure(1);
    }
}
