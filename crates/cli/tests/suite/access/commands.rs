//! `--tenant` and `access`, on an engine that someone else keeps running.

use super::site::Site;
use crate::support::{self, assert_mentions, bare_command};

#[tokio::test(flavor = "multi_thread")]
async fn commands_read_as_any_tenant_from_a_shared_engine_and_never_unfiltered() {
    let site = Site::embedded().await;
    let (world, engine) = (&site.world, site.engine.as_ref().unwrap());
    let command = |arguments: &[&str]| {
        let mut command = bare_command(world.sandbox.folder.path());
        command
            .args(arguments)
            .args(["--ontology", "ontology", "--graph-database", &world.sandbox.graph])
            .args(["--source-database", &world.sandbox.lake, "--data-dir"])
            .arg(engine.folder().parent().unwrap());
        command
    };
    let run = |arguments: &[&str]| support::run(&mut command(arguments));
    let jobs =
        |tenant| ["sql", "SELECT id FROM gl_job ORDER BY id", "--format=csv", "--tenant", tenant];

    assert_mentions(run(&jobs("1")).failure(1), &["no graph", "ontograph index"]);
    run(&["index"]).success();
    for wrong in ["0", "1/5", "one/", ""] {
        assert_mentions(run(&jobs(wrong)).failure(2), &["first segment"]);
    }
    // By its URL the engine is a server, to which nothing was applied.
    assert_mentions(world.run(&jobs("1")).failure(1), &["no role for tenant 1", "access apply"]);
    assert_mentions(world.run(&["access", "apply"]).failure(1), &["cannot store roles"]);
    let own_user = world.run(&["access", "apply", "--reader", &world.connection().user]);
    assert_mentions(own_user.failure(1), &["could no longer write"]);
    let unchecked = world.run(&["access", "check", "--format=csv"]);
    assert_mentions(&unchecked.stdout, &["view,gl_job,has no row policy", "tenant,10,has no role"]);
    unchecked.failure(1);

    // Both find that the engine must restart.
    std::thread::scope(|scope| {
        let ten = scope.spawn(|| run(&["ask", "jobs", "--tenant=10", "--format=csv"]).success());
        assert_eq!(run(&jobs("1")).success(), "id\n1\n3\n5\n");
        assert_eq!(ten.join().unwrap(), "id\n2\n");
    });
    assert_eq!(run(&jobs("77")).success(), "id\n");
    assert!(engine.is_running());
    assert_eq!(world.value("SELECT count() FROM gl_job").await, "5");
    assert_mentions(world.run(&jobs("1")).failure(1), &["does not hold the role"]);
    let all_columns = run(&["sql", "SELECT * FROM gl_user", "--tenant=1"]);
    assert_mentions(all_columns.failure(1), &["admin_only", "EXCEPT"]);
    assert_eq!(run(&["access", "check", "--format=json"]).success(), "[]\n");

    world.write("nodes/token.yaml", &format!("shared: true\n{}", super::site::FILES[4].1));
    assert_mentions(run(&["access", "check"]).failure(1), &["differs", "ontograph index"]);
}
