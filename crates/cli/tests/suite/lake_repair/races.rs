//! The replicator's update or delete wins, whenever it comes and whatever the versions are.

use super::site::{NOTES, PLACED, Site, placing, view};
use crate::rig::{Request, sweep};

const ROWS: &str = "INSERT INTO notes VALUES (1, 3, 'old', 1, false), (2, 3, 'old', 1, false)";
const CHANGES: &str = "INSERT INTO notes VALUES (1, 3, 'new', 1, false), (2, 3, '', 1, true)";

fn writes_successors(request: &Request) -> bool {
    request.fills("`placed`")
}

fn writes_tombstones(request: &Request) -> bool {
    writes_successors(request) && request.sql().contains("true AS _og_gone")
}

async fn moved(version: &str) -> Site {
    let query = placing("notes").replace("n.version AS", &format!("{version} AS"));
    let site = Site::new(&[NOTES, PLACED, &view("placing", &query), ROWS]).await;
    site.move_to("2/3/").await;
    site
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_before_either_write_wins() {
    for version in sweep::sample(["n.version", "toUnixTimestamp64Micro(now64(6))"], 2) {
        for is_next in [writes_successors, writes_tombstones] {
            let site = moved(version).await;
            assert_eq!(site.race(is_next, CHANGES).await, "");
            assert_eq!(site.placed().await, ["1 new 2/3/"], "{version}");
        }
    }
}

/// The insert stands for successors that were read before the change, and landed after it.
#[tokio::test(flavor = "multi_thread")]
async fn a_change_that_a_successor_of_equal_version_replaced_is_written_again() {
    let replaced = format!(
        "{CHANGES}; INSERT INTO placed VALUES ('2/3/', 1, 'old', 1, false), ('2/3/', 2, 'old', 1, false)"
    );
    let site = moved("n.version").await;
    assert_eq!(site.race(writes_tombstones, &replaced).await, "");
    assert_eq!(site.placed().await, ["1 new 2/3/"]);

    // The same after a run that died at that point.
    let site = moved("n.version").await;
    site.world.sql(&replaced).await;
    assert_eq!(site.repair().await, "");
    assert_eq!(site.placed().await, ["1 new 2/3/"]);
}
