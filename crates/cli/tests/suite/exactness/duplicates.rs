//! A streamed first build counts neighbouring keys together, in four bits each.

use std::collections::BTreeMap;

use super::{NODE, node};
use crate::rig::{Rights, World, sweep};

#[tokio::test]
async fn the_newest_row_of_each_key_wins_however_often_it_comes() {
    // Beside keys that come once: counts around a full digit, at both ends of a group and of all ids.
    let mut counts: BTreeMap<i64, u64> = (-40..200).map(|id| (id, 1)).collect();
    counts.extend([(-17, 2), (-1, 16), (0, 17), (15, 16), (16, 32), (31, 15), (64, 256), (127, 3)]);
    counts.extend([(i64::MIN, 2), (i64::MAX, 16)]);
    // With the smaller batches, there are too many repeated keys to hold.
    for (batch_rows, more_repeats) in sweep::sample([(20, 0), (4, 200)], 2) {
        counts.extend((1000..1000 + more_repeats).map(|id| (id, 2)));
        // Every 50th key has a copy in each of several key ranges.
        let rows = counts.iter().flat_map(|(id, count)| {
            let place =
                move |version| if id % 50 == 0 { version % 7 } else { id.unsigned_abs() % 7 };
            (1..=*count).map(move |version| format!("({}, {id}, {version})", place(version)))
        });
        let lake = format!(
            "CREATE TABLE a (place UInt8, id Int64, v UInt64) ENGINE ReplacingMergeTree(v) ORDER BY (place, id)
             SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0;
             INSERT INTO a SETTINGS optimize_on_insert = 0 VALUES {}",
            rows.collect::<Vec<_>>().join(", "),
        );
        let files = [(NODE, &*node("v: { type: int64 }", "source: a, version: v"))];
        let world = World::new(Rights::All, &files, &lake).await;
        world.index_with(|it| it.batch_rows = batch_rows).await;
        let mut expected: Vec<_> =
            counts.iter().map(|(id, count)| format!("{id} {count}")).collect();
        expected.sort();
        // Without `FINAL`: no version that lost was written.
        assert_eq!(world.rows("SELECT id, v FROM v1_gl_a").await, expected);
    }
}
