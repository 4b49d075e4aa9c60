//! Dates in text are ISO 8601 or follow a `format`. None is guessed at.

use super::{node, unfit_after_a_run, world};
use crate::support::assert_mentions;

#[tokio::test]
async fn a_format_says_how_to_read_them() {
    let formats = [
        ("%m/%d/%Y", "03/04/2026", "2026-03-04 00:00:00"),
        ("%m/%d/%Y", "3/25/2026", "2026-03-25 00:00:00"),
        ("%m/%d/%Y", "25/03/2026", "null"),
        ("%m/%d/%Y", "2026-03-04 10:00", "2026-03-04 10:00:00"),
        ("%d.%m.%y %H:%M", "03.04.68 7:05", "2068-04-03 07:05:00"),
        ("%d.%m.%y %H:%M", "03.04.69 23:59", "1969-04-03 23:59:00"),
        ("%d.%m.%y %H:%M", "03x04x69 23:59", "null"),
        // What has the format's shape is never read in another order.
        ("%Y-%d-%m", "2026-03-04", "2026-04-03 00:00:00"),
        ("%Y-%d-%m", "2026-03-25", "null"),
        ("%a, %d %b %Y %T %z", "Wed, 4 Sept 2026 10:00:00 -0530", "2026-09-04 15:30:00"),
        ("%a, %d %b %Y %T %z", "Wed, 04 MAY 2026 10:00:00 GMT", "2026-05-04 10:00:00"),
        ("%B %d, %Y %I:%M:%S.%f %p", "December 1, 2026 12:00:01.5 AM", "2026-12-01 00:00:01.5"),
        ("%B %d, %Y %I:%M:%S.%f %p", "June 1, 2026 1:00:00.0 pm", "2026-06-01 13:00:00"),
        ("%B %d, %Y %I:%M:%S.%f %p", "June 1, 2026 13:00:00.0 pm", "null"),
        ("%d%m%Y", "01022026", "2026-02-01 00:00:00"),
        ("%Y年%m月%d日", "2026年3月4日", "2026-03-04 00:00:00"),
    ];
    let names: Vec<_> = (0..formats.len()).map(|at| format!("d{at}")).collect();
    let (mut properties, mut values) = (Vec::new(), Vec::new());
    for ((format, text, _), name) in formats.iter().zip(&names) {
        properties.push(format!("{name}: {{ type: timestamp, format: '{format}' }}"));
        values.push(format!("'{text}' AS {name}"));
    }
    properties.push("number: { type: date, format: '%m%d%Y' }".into());
    let lake = format!(
        "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 3042026 AS number, {}",
        values.join(", ")
    );
    let world = world(&[node("A", &properties.join(", "), "source: a")], &lake).await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.d13 1", "A.d2 1", "A.d6 1", "A.d8 1"]);
    for ((format, text, expected), name) in formats.iter().zip(&names) {
        let shown = format!(
            r"SELECT replaceRegexpOne(toString({name}), '[.]0+$|([.]\\d)0+$', '\\1') FROM gl_a"
        );
        assert_eq!(world.value(&shown).await, *expected, "{text} as {format}");
    }
    assert_eq!(world.value("SELECT number FROM gl_a").await, "2026-03-04");
}

#[tokio::test]
async fn a_current_one_with_two_readings_fails_its_type_alone() {
    let files = [
        node("A", "due: { type: date }, all: { type: 'timestamp[]' }", "source: a, where: id < 9"),
        node("B", "due: { type: string }", "source: a"),
    ];
    let lake = "CREATE TABLE a (id Int64, due String, all Array(String), version UInt8) ENGINE = ReplacingMergeTree(version) ORDER BY id;
        SYSTEM STOP MERGES a;
        INSERT INTO a VALUES (1, '03/04/2026', [], 1), (9, '03/04/2026', [], 1);
        INSERT INTO a VALUES (1, '2026-03-04', [], 2), (2, '03/25/2026', [], 1)";
    let world = world(&files, lake).await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.due 1"]);

    let changes =
        [("'1.2.2026 10:00', []", "due"), ("'26-03-04', []", "due"), ("'', ['03-04-2026']", "all")];
    for ((values, column), version) in changes.into_iter().zip(3..) {
        world.sql(&format!("INSERT INTO a VALUES (3, {values}, {version})")).await;
        let named = [&format!("`{column}` of `a` holds dates like 03/04/2026"), "`format`"];
        assert_mentions(world.run(&["index"]).failure(1), &named);
        assert_eq!(world.rows("SELECT id, due FROM gl_a").await, ["1 2026-03-04", "2 null"]);
        assert_eq!(world.value("SELECT count() FROM gl_b").await, "4");
    }
    let checked = world.run(&["check", "--sources"]);
    assert_eq!(checked.code, Some(1));
    assert_mentions(checked.stdout + &checked.stderr, &["two ways", "03-04-2026", "03/25/2026"]);
    world.sql("INSERT INTO a VALUES (3, '2026-01-01', [], 9)").await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.due 1"]);
}
