//! After a restart of the server, a run trusts only what a power cut cannot have lost.

use std::fs;
use std::sync::Mutex;

use ontograph_indexer::{Event, Observer};
use ontograph_warehouse::{Engine, EngineOptions};
use tempfile::TempDir;

use super::{LAKE, SCHEMA, TASK};
use crate::rig::{World, options};
use crate::support::BINARY;

struct Machine {
    engine: Engine,
    world: World,
    data: TempDir,
}

fn start(data: &TempDir, port: Option<u16>, server_xml: &str) -> Engine {
    let (data_dir, server_xml) = (Some(data.path().into()), server_xml.into());
    Engine::start(EngineOptions { data_dir, port, server_xml, ..EngineOptions::new(BINARY) })
        .unwrap()
}

impl Machine {
    /// Its graph has had a build and an update, whose parts are not merged.
    async fn new(server_xml: &str) -> Self {
        let data = tempfile::tempdir().unwrap();
        let engine = start(&data, None, server_xml);
        let world =
            World::on(&engine.connection(), engine.connection(), &[SCHEMA, TASK], LAKE).await;
        world.index().await;
        world.sql("SYSTEM STOP MERGES; INSERT INTO tasks VALUES (1, '1/10/', 9, 3, 0, 2)").await;
        world.index().await;
        Self { engine, world, data }
    }

    /// Kills the server, and removes the newest part of the `lost` tables.
    async fn restart(&mut self, server_xml: &str, lost: &[&str]) {
        let newest = format!(
            "SELECT argMax(path, max_block_number) FROM system.parts \
             WHERE database = currentDatabase() AND has({}, table) GROUP BY table",
            format!("{lost:?}").replace('"', "'")
        );
        let parts = self.world.rows(&newest).await;
        let port = url::Url::parse(&self.engine.connection().url).unwrap().port();
        crate::rig::kill(&self.engine);
        parts.iter().for_each(|part| fs::remove_dir_all(self.engine.folder().join(part)).unwrap());
        self.engine = start(&self.data, port, server_xml);
    }

    /// Returns whether the run built the graph again.
    async fn index(&self) -> bool {
        struct Rebuilds(Mutex<bool>);
        impl Observer for Rebuilds {
            fn observe(&self, event: Event<'_>) {
                *self.0.lock().unwrap() |=
                    matches!(event, Event::Rebuilding { reason } if reason.contains("power cut"));
            }
        }
        let rebuilds = Rebuilds(Mutex::new(false));
        self.world.indexer().index(&options(|it| it.retries = 3), &rebuilds).await.unwrap();
        let rows =
            "SELECT hours, target_id FROM gl_task JOIN gl_edge ON source_id = id WHERE id = 1";
        assert_eq!(self.world.value(rows).await, "9 3");
        rebuilds.0.into_inner().unwrap()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_part_is_noticed_and_a_restart_without_one_costs_nothing() {
    let mut machine = Machine::new("").await;
    machine.restart("", &["v1_gl_edge", "ontograph_state"]).await;
    assert!(machine.index().await);
    machine.restart("", &[]).await;
    assert!(!machine.index().await);
    // A run was killed, but the machine has stayed up.
    machine.world.edit_lease(|terms| terms["is_tidy"] = false.into()).await;
    machine.restart("", &[]).await;
    assert!(!machine.index().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_a_servers_restart_cut_short_is_not_trusted() {
    // Under another name the engine cannot be told from a server.
    let server = "<display_name>production</display_name>";
    let mut machine = Machine::new(server).await;
    machine.restart(server, &[]).await;
    assert!(!machine.index().await);
    machine.world.edit_lease(|terms| terms["is_tidy"] = false.into()).await;
    machine.restart(server, &[]).await;
    assert!(machine.index().await);
    assert!(!machine.index().await);
}
