//! The SQL for each event that changes the lake.

use serde_json::Value;

use super::design::Design;
use super::history::{Event, Row, Target};
use super::schema::Document;
use super::site::Site;
use super::table::{Front, Role, Table};

/// `None` where the design has no place for it. `inserted` numbers the rows of a world.
pub async fn statements(
    site: &Site<'_>,
    change: &Event,
    inserted: &mut u64,
) -> Option<Vec<String>> {
    let design = site.design;
    let keeper = |(role, half): &Target| {
        let table = design.table(*role)?;
        let keepers = table.keepers();
        Some((table, keepers[half % keepers.len()].clone()))
    };
    let id = |table: &Table, id: &i64| {
        if table.role.holds_nodes() { design.key.literal(*id) } else { id.to_string() }
    };
    Some(match change {
        Event::Insert(target, rows) => {
            let (table, keeper) = keeper(target)?;
            let into = if table.front == Front::Buffer { table.name() } else { keeper };
            let values: Vec<_> =
                rows.iter().map(|row| values(design, table, row, inserted)).collect();
            vec![format!("INSERT INTO {into} VALUES {}", values.join(", "))]
        }
        Event::Merge(target, part, cleans_up) => {
            let (table, keeper) = keeper(target)?;
            let part = part.filter(|_| table.is_partitioned).map(|it| format!(" PARTITION {it}"));
            let cleanup = if *cleans_up && table.can_clean_up() { " CLEANUP" } else { "" };
            vec![format!("OPTIMIZE TABLE {keeper}{} FINAL{cleanup}", part.unwrap_or_default())]
        }
        Event::DropPart(target, number) => {
            let (_, keeper) = keeper(target)?;
            let parts: Vec<Value> = site
                .fetch(format!("SELECT DISTINCT _part AS name FROM {keeper} ORDER BY name"))
                .await;
            let name = parts.get(number.checked_rem(parts.len())?)?["name"].as_str()?;
            vec![format!("ALTER TABLE {keeper} DROP PART '{name}'")]
        }
        Event::DropPartition(target, part) => match keeper(target)? {
            (table, keeper) if table.is_partitioned => {
                vec![format!("ALTER TABLE {keeper} DROP PARTITION {part}")]
            }
            (_, keeper) => vec![format!("TRUNCATE TABLE {keeper}")],
        },
        Event::Reattach(target) => {
            let (_, keeper) = keeper(target)?;
            ["DETACH", "ATTACH"].map(|it| format!("ALTER TABLE {keeper} {it} PARTITION ALL")).into()
        }
        Event::Delete(target, number, is_lightweight) => {
            let (table, keeper) = keeper(target)?;
            let head = if *is_lightweight {
                format!("DELETE FROM {keeper}")
            } else {
                format!("ALTER TABLE {keeper} DELETE")
            };
            vec![format!("{head} WHERE id = {}", id(table, number))]
        }
        Event::Update(target, number) => {
            let (table, keeper) = keeper(target)?;
            vec![format!(
                "ALTER TABLE {keeper} UPDATE n = n % 4 + 1, label = 'updated', mark = '{}' WHERE id = {}",
                design.schema.marks.text(*number as usize),
                id(table, number)
            )]
        }
        Event::Swap(target, number) => {
            let (table, keeper) =
                keeper(target).filter(|it| it.0.front != Front::MaterializedView)?;
            vec![
                format!("CREATE TABLE other AS {keeper}"),
                format!(
                    "INSERT INTO other SELECT * FROM {keeper} WHERE id != {} ORDER BY seq",
                    id(table, number)
                ),
                format!("EXCHANGE TABLES other AND {keeper}"),
                "DROP TABLE other".into(),
            ]
        }
        Event::Flush(role) => {
            vec![format!(
                "OPTIMIZE TABLE {}",
                design.table(*role).filter(|it| it.front == Front::Buffer)?.name()
            )]
        }
        Event::Move(namespace, path, version) if design.has_paths => {
            vec![format!("INSERT INTO spaces VALUES ({namespace}, '{path}', {version})")]
        }
        Event::Ban(n) if design.has_bans() => {
            vec!["TRUNCATE TABLE bans".into(), format!("INSERT INTO bans VALUES ({n}, 1)")]
        }
        _ => return None,
    })
}

fn values(design: &Design, table: &Table, row: &Row, inserted: &mut u64) -> String {
    let (key, Row { shelf, since, part, n, label, day, path, version, .. }) = (design.key, row);
    let (id, a) = match table.role {
        Role::Items | Role::Extras if row.a == 0 => (key.literal(row.id), "NULL".into()),
        Role::Items | Role::Extras => (key.literal(row.id), key.literal(row.a)),
        _ => (row.id.to_string(), key.literal(row.a)),
    };
    *inserted += 1;
    format!(
        "({id}, {shelf}, {since}, {part}, {a}, {}, {n}, 'l{label}', '2024-01-0{day}', '{path}', {version}, {}, {}, '{}-01-01 00:00:00', {}, {}, {}, {}, {})",
        key.literal(row.b),
        u8::from(row.is_deleted),
        if row.cancels { -1 } else { 1 },
        if row.has_expired { 2001 } else { 2099 },
        *inserted,
        design
            .value
            .filter(|_| table.role == Role::Items)
            .map_or("0".into(), |it| it.literal(table.value_number(*inserted, *version))),
        design.schema.marks.mark(*label),
        design.schema.marks.wish(*day),
        document(design, table, *day),
    )
}

/// A column of text has none for the first day.
fn document(design: &Design, table: &Table, day: i64) -> String {
    match design.schema.document {
        Some(kind) if day > 1 || (kind == Document::Json && table.role == Role::Items) => {
            format!(r#"$${{"day": {day}, "by": {{"name": "é\"{day}"}}}}$$"#)
        }
        _ => "NULL".into(),
    }
}
