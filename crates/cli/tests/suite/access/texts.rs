//! Tenants that are text or UUIDs. Their scenario restarts its engine, so it cannot share the suite's.

use crate::support::{assert_mentions, bare_command, repository, run};

#[test]
fn each_sees_its_nodes_and_their_edges() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = repository("crates/cli/tests/suite/access/text-tenants.yaml");
    let outcome = run(bare_command(folder.path()).arg("test").arg(scenario));
    assert_mentions(outcome.success(), &["1 passed, 0 failed"]);
}
