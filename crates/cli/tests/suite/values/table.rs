//! Walks the whole table of conversions: each type, bare and inside each wrapper, to each property type.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use ontograph_warehouse::{Engine, EngineOptions, Statement, Warehouse};
use serde_json::{Map, Value, json};

use super::rules::{self, KINDS, Outcome};
use super::samples::{self, Column};
use crate::rig::{Rights, World, sweep};
use crate::support::BINARY;

/// So many types share a table. One for each would take far more statements.
const TYPES_PER_TABLE: usize = 6;

/// A column of the lake: the samples of one type, in one wrapper.
struct Source {
    name: String,
    data_type: String,
    column: Column,
    wrapper: &'static str,
}

impl Source {
    fn all(column: &Column, number: usize) -> Vec<Self> {
        let (own, is_nullable) = (column.data_type, column.can_be_nullable());
        let wrappers = [
            ("bare", own.to_owned(), true),
            ("nullable", format!("Nullable({own})"), is_nullable),
            ("low", format!("LowCardinality(Nullable({own}))"), column.can_be_low_in_cardinality()),
            ("list", format!("Array(Nullable({own}))"), is_nullable),
            ("list", format!("Array({own})"), !is_nullable),
        ];
        let source = |(wrapper, data_type, _)| Self {
            name: format!("c{number}_{wrapper}"),
            data_type,
            column: column.clone(),
            wrapper,
        };
        wrappers.into_iter().filter(|it| it.2).map(source).collect()
    }

    /// Past its samples, a row has NULL where the column can, and else the first sample.
    fn sample(&self, row: usize) -> Option<&samples::Sample> {
        let has_null = self.wrapper != "bare" && self.column.can_be_nullable();
        // The dictionary of such a column takes -0 for its own 0.
        let is_storable = |it: &&samples::Sample| self.wrapper != "low" || it.text != "-0";
        self.column.samples.get(row).filter(is_storable).or(self
            .column
            .samples
            .first()
            .filter(|_| !has_null))
    }

    fn value(&self, row: usize) -> String {
        let value = self.sample(row).map_or("NULL".into(), |it| self.column.value(it));
        if self.wrapper == "list" { format!("[{value}]") } else { value }
    }

    fn property(&self, kind: &str) -> (String, Value) {
        let brackets = if self.wrapper == "list" { "[]" } else { "" };
        let mut property = rules::property(&format!("{kind}{brackets}"));
        property["source"] = self.name.clone().into();
        (format!("{}_{kind}", self.name), property)
    }

    fn expected(&self, row: usize, kind: &str) -> Outcome {
        let nothing = Outcome { value: None, is_lost: false };
        self.sample(row).map_or(nothing, |it| rules::convert(&self.column, it, kind))
    }
}

fn tables() -> Vec<Vec<Source>> {
    let mut columns = samples::columns();
    columns.sort_by_key(|it| it.samples.len());
    let sources: Vec<_> = columns.iter().zip(0..).map(|(it, at)| Source::all(it, at)).collect();
    let mut sources = sources.into_iter().peekable();
    std::iter::from_fn(|| {
        sources.peek()?;
        Some(sources.by_ref().take(TYPES_PER_TABLE).flatten().collect())
    })
    .collect()
}

/// Makes the table `t<number>`, and its node type with the conversions that are `allowed`, or with the others.
async fn declare<'a>(
    world: &World,
    number: usize,
    sources: &'a [Source],
    allowed: bool,
) -> Vec<(&'a Source, &'static str)> {
    let columns: Vec<_> =
        sources.iter().map(|it| format!("{} {}", it.name, it.data_type)).collect();
    world
        .sql(&format!(
            "CREATE TABLE t{number} (id Int64, {}) ENGINE = MergeTree ORDER BY id SETTINGS allow_suspicious_low_cardinality_types = 1",
            columns.join(", ")
        ))
        .await;
    let pairs = sources.iter().flat_map(|source| KINDS.map(|kind| (source, kind)));
    let pairs: Vec<_> =
        pairs.filter(|(it, kind)| rules::is_allowed(&it.column, kind) == allowed).collect();
    let id = ("id".to_owned(), json!({ "type": "int64" }));
    let properties: Map<_, _> =
        pairs.iter().map(|(it, kind)| it.property(kind)).chain([id]).collect();
    let node = json!({ "node_type": format!("T{number}"), "properties": properties, "etl": { "source": format!("t{number}") } });
    world.write(&format!("nodes/t{number}.yaml"), &format!("{node:#}"));
    pairs
}

async fn check_entries(world: &World, tables: &[Vec<Source>]) {
    let mut declared = Vec::new();
    for (number, sources) in tables.iter().enumerate() {
        let pairs = declare(world, number, sources, true).await;
        let rows = sources.iter().map(|it| it.column.samples.len()).max().unwrap() + 1;
        let row = |at| {
            format!(
                "({at}, {})",
                sources.iter().map(|it| it.value(at)).collect::<Vec<_>>().join(", ")
            )
        };
        let values: Vec<_> = (0..rows).map(row).collect();
        world.sql(&format!("INSERT INTO t{number} VALUES {}", values.join(", "))).await;
        declared.push((rows, pairs));
    }
    let report = world.index().await;
    let counted: BTreeMap<_, _> =
        report.unfit.iter().map(|it| (it.name.as_str(), it.rows)).collect();

    let (warehouse, mut wrong) = (Warehouse::connect(world.connection()).unwrap(), Vec::new());
    for (number, (rows, pairs)) in declared.iter().enumerate() {
        let items = pairs.iter().map(|(source, kind)| {
            let name = format!("node.{}", source.property(kind).0);
            match source.wrapper {
                "list" => format!(
                    "if(length({name}) = 1, {}, NULL)",
                    rules::shown(kind, &format!("{name}[1]"))
                ),
                _ => rules::shown(kind, &name),
            }
        });
        let items = items.collect::<Vec<_>>().join(", ");
        let query = format!("SELECT [{items}] AS texts FROM gl_t{number} AS node ORDER BY id");
        let found: Vec<Value> =
            warehouse.fetch(Statement::new(query).database(&world.sandbox.graph)).await.unwrap();
        assert_eq!(found.len(), *rows);
        for (at, (source, kind)) in pairs.iter().enumerate() {
            let expected: Vec<_> = (0..*rows).map(|row| source.expected(row, kind)).collect();
            for (row, Outcome { value, .. }) in expected.iter().enumerate() {
                let (found, entry) = (found[row]["texts"][at].as_str(), source.value(row));
                let entry =
                    || format!("{} {entry} as {kind} is {found:?}, not {value:?}", source.wrapper);
                wrong.extend((found != value.as_deref()).then(entry));
            }
            let lost = expected.iter().filter(|it| it.is_lost).count() as u64;
            let found = counted.get(source.property(kind).0.as_str()).copied().unwrap_or(0);
            wrong.extend(
                (found != lost)
                    .then(|| format!("{} as {kind} counts {found}, not {lost}", source.data_type)),
            );
        }
    }
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

/// On the tests' own server, which may be an older one.
#[tokio::test]
async fn every_entry_holds() {
    check_entries(&World::stock(&[], "").await, &tables()).await;
}

#[tokio::test]
async fn the_entries_hold_in_another_time_zone() {
    let zone = "America/St_Johns";
    // The engine takes its zone from its process.
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().join("host");
    let script = format!(
        "printf '%s\\n' '#!/bin/sh' 'TZ={zone} exec \"{BINARY}\" \"$@\"' > host && chmod +x host"
    );
    assert!(
        Command::new("sh").args(["-c", &script]).current_dir(&folder).status().unwrap().success()
    );
    let engine = Engine::start(EngineOptions::new(host)).unwrap();
    let mut world = World::on(&engine.connection(), engine.connection(), &[], "").await;
    world.sandbox.server = Some(engine.connection());
    check_entries(&world, &sweep::sample(tables(), 3)).await;
    assert_eq!(world.value("SELECT serverTimezone()").await, zone);
}

#[tokio::test]
async fn what_the_table_lacks_is_an_error() {
    let (world, tables) = (World::new(Rights::All, &[], "").await, tables());
    let mut expected = BTreeSet::new();
    for (number, sources) in tables.iter().enumerate() {
        let pairs = declare(&world, number, sources, false).await;
        expected.extend(pairs.iter().map(|(source, kind)| source.property(kind).0));
    }
    let found = world.indexer().check_sources(|_, _| ()).await.unwrap().found;
    assert!(found.iter().all(|it| it.code == ontograph_ontology::Code::WrongType), "{found}");
    assert_eq!(found.len(), expected.len());

    world.sql("CREATE TABLE states ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, uniqState(1) AS seen").await;
    let (name, file) = super::node("States", "seen: { type: string }", "source: states");
    world.write(&name, &file);
    let failure = world.run(&["index", "--only", "States"]);
    crate::support::assert_mentions(
        failure.failure(1),
        &["`seen` of `states` is AggregateFunction"],
    );
}
