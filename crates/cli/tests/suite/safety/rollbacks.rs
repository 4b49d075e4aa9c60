//! A rollback shows only a version that has caught up.

use super::{TASK, WEEKLY, move_ten_to, move_to_version, task_paths, world};
use crate::support::assert_mentions;

#[tokio::test]
async fn one_that_cannot_is_refused_unless_forced_and_even_then_follows_the_moves() {
    let world = world(&[WEEKLY]).await;
    world.sql(super::BREAK_TASKS).await;
    world.write(
        TASK.0,
        &TASK.1.replace("hours: { type: int64", "hours: { type: int64, source: effort"),
    );
    move_to_version(&world, 2);
    world.sql("DELETE FROM tasks WHERE id = 2").await;
    move_ten_to(&world, "2/10/", 2).await;
    world.index().await;
    let current = "1 2/10/, 3 1/11/";

    let lease =
        "SELECT name FROM system.tables WHERE database = currentDatabase() AND name LIKE '%lease%'";
    let before = world.rows(lease).await;
    let preview = world.run(&["rollback", "--dry-run", "--format=csv"]);
    assert_mentions(&preview.stdout, &["Task,fail,", "`hours`"]);
    assert_mentions(preview.failure(1), &["would stay at schema version 2", "--force"]);
    let forced = world.run(&["rollback", "--dry-run", "--force"]);
    assert_mentions(&forced.stderr, &["would go from schema version 2 to 1"]);
    forced.success();
    assert_eq!(world.rows(lease).await, before);

    assert_mentions(world.run(&["rollback"]).failure(1), &["show schema version 2", "--force"]);
    assert_eq!(task_paths(&world).await, current);
    assert_mentions(
        world.run(&["rollback", "--force"]).failure(1),
        &["from schema version 2 to 1"],
    );
    assert_eq!(task_paths(&world).await, "1 2/10/, 2 2/10/, 3 1/11/");
    assert_eq!(world.rows("SELECT traversal_path FROM gl_weekly").await, ["1/11/", "2/10/"]);

    // Run again, it goes on catching up.
    world.run(&["rollback"]).failure(1);
    world.sql(super::MEND_TASKS).await;
    assert_mentions(
        world.run(&["rollback", "--dry-run", "--format=csv"]).success(),
        &["Task,catch up,"],
    );
    world.run(&["rollback"]).success();
    assert_eq!(task_paths(&world).await, current);
}
