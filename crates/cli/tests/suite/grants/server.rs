//! An engine that asks for grants as a server does, with the databases `lake` and `graph`.

use ontograph_warehouse::{Connection, Engine, EngineOptions, EngineUser};

use crate::rig::World;
use crate::support::{self, Outcome};

pub const ACCESS_DENIED: u32 = 497;

/// As in the configuration that a server is installed with.
const STRICT: &str = "
    <access_control_improvements>
        <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
        <on_cluster_queries_require_cluster_grant>true</on_cluster_queries_require_cluster_grant>
        <table_engines_require_grant>true</table_engines_require_grant>
    </access_control_improvements>";

pub struct Server {
    /// Acts as the administrator.
    pub world: World,
    engine: Engine,
}

pub fn user(name: &str, grants: &[Vec<String>]) -> EngineUser {
    EngineUser { name: name.into(), grants: grants.concat(), ..Default::default() }
}

/// For each line of `block`, a user `without_<number>` who has `base` and the other lines.
pub fn users_who_lack_a_line(base: &[String], block: &[String]) -> Vec<EngineUser> {
    let without = |line| {
        let mut block = block.to_vec();
        block.remove(line);
        user(&format!("without_{line}"), &[base.to_vec(), block])
    };
    (0..block.len()).map(without).collect()
}

impl Server {
    pub async fn start(
        change: impl FnOnce(&mut EngineOptions),
        files: &[(&str, &str)],
        lake: &str,
    ) -> Self {
        let mut options = EngineOptions { server_xml: STRICT.into(), ..support::tuned_engine() };
        change(&mut options);
        let engine = Engine::start(options).unwrap();
        let administrator = engine.connection();
        let mut world = World::on(&administrator, administrator.clone(), files, "").await;
        world.sql("CREATE DATABASE lake").await;
        (world.sandbox.lake, world.sandbox.graph) = ("lake".into(), "graph".into());
        world.sql(lake).await;
        Self { world, engine }
    }

    pub fn login(&self, user: &str) -> Connection {
        Connection { user: user.into(), ..Connection::new(self.engine.connection().url) }
    }

    pub fn run(&self, login: &Connection, call: &str) -> Outcome {
        support::run(&mut self.world.command_through(login, &call.split(' ').collect::<Vec<_>>()))
    }
}
