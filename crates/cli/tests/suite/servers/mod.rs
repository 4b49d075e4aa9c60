//! The servers that people run: their releases, users' profiles, proxies and replicas.

mod older;
mod profiles;
mod proxies;
mod replicas;

use ontograph_warehouse::{Connection, Engine, EngineOptions, EngineUser};

use crate::support::tuned_engine;

/// Has every right, and no password.
fn user(name: &str) -> EngineUser {
    EngineUser { name: name.into(), grants: vec!["GRANT ALL ON *.*".into()], ..Default::default() }
}

fn engine(users: Vec<EngineUser>, server_xml: &str) -> Engine {
    let server_xml = server_xml.into();
    Engine::start(EngineOptions { users, server_xml, ..tuned_engine() }).unwrap()
}

fn login(engine: &Engine, user: &str) -> Connection {
    Connection { user: user.into(), ..Connection::new(engine.connection().url) }
}
