//! A small ontology, and a lake that fits it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ontograph_ontology::{Diagnostics, Ontology, SchemaVersion};
use ontograph_planner::{Columns, DataType, Lake, LakeTable, Layout, Plan};

/// The text of each file of an ontology, by its path.
pub type Files = BTreeMap<String, String>;

const REPLICATED: &str = "_siphon_replicated_at DateTime64(6); _siphon_deleted Bool";
const PATHS: &str = "id Int64; traversal_path String; version DateTime64(6); deleted Bool";

/// Each table's name, sorting key and columns.
const TABLES: [(&str, &str, &str); 6] = [
    (
        "events",
        "traversal_path, id",
        "traversal_path String; id Int64; ticket Int64; at DateTime; weight Int32; \
         day_text String; price Float64",
    ),
    ("people", "handle", "handle String"),
    ("summaries", "id", "id Int64; ticket Int32; text String"),
    ("slots", "desk, day", "desk Int64; day Date"),
    (
        "follows",
        "traversal_path, ticket, handle",
        "traversal_path String; ticket Int64; handle String; muted UInt8",
    ),
    (
        "tickets",
        "traversal_path, id",
        "traversal_path String; id Int64; state Nullable(Int8); due Nullable(Date); spam Bool; \
         desk Int64; author Nullable(String); subject String; subject_type String; \
         children Array(Int32); votes Array(Tuple(weight Int8, voter String)); blockers String",
    ),
];

/// What ClickHouse says about the ontology's expressions and its query, by a piece of the question.
const ANSWERS: [(&str, &str); 7] = [
    ("system.functions", "now UInt8"),
    ("spam)", "_og_value Bool"),
    ("owner.spam", "_og_value Bool"),
    ("intDiv", "_og_value Int64"),
    (
        "JOIN events",
        "id Int64; traversal_path String; _og_query_version DateTime64(6); _og_query_deleted Bool",
    ),
    ("summary.text", "_og_value String"),
    (
        "JOIN desks",
        "desk Int64; day Date; traversal_path String; _og_query_version DateTime64(6); \
         _og_query_deleted Bool",
    ),
];

pub fn columns(list: &str) -> Columns {
    let pairs = list.split("; ").map(|column| column.split_once(' ').unwrap());
    pairs.map(|(name, data_type)| (name.to_owned(), DataType::parse(data_type))).collect()
}

pub fn lake() -> Lake {
    let table = |sorting_key: &str, list: &str| LakeTable {
        columns: columns(list),
        engine_full: "ReplacingMergeTree".into(),
        sorting_key: sorting_key.into(),
        ..LakeTable::default()
    };
    let sources =
        TABLES.map(|(name, key, list)| (name.into(), table(key, &format!("{list}; {REPLICATED}"))));
    let paths = ["spaces", "desks"].map(|name| (name.into(), table("id", PATHS)));
    let mut tables: BTreeMap<String, _> = sources.into_iter().chain(paths).collect();
    tables.get_mut("events").unwrap().engine_full = "MergeTree".into();
    Lake { database: "lake".into(), tables, ..Lake::default() }
}

/// `ontology` is the folder that the snapshots show. `more` adds what would make them too long.
pub fn files(folders: &[&str]) -> Files {
    let mut files = Files::new();
    for folder in folders {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql").join(folder);
        let mut waiting = vec![root.clone()];
        while let Some(path) = waiting.pop() {
            if path.is_dir() {
                waiting.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else {
                let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
                files.insert(name.to_owned(), fs::read_to_string(&path).unwrap());
            }
        }
    }
    files
}

pub fn load(files: &Files) -> Result<Ontology, Diagnostics> {
    let files = files.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes()));
    Ok(Ontology::from_files(files, SchemaVersion(1))?.ontology)
}

pub fn plan_of(ontology: &Ontology, mut lake: Lake, generation: u32) -> Plan {
    let version = SchemaVersion(generation);
    let layout = Layout { database: "graph".into(), version, generation, is_beside: false };
    loop {
        let plan = ontograph_planner::plan(ontology, &lake, &layout);
        if plan.questions.is_empty() {
            return plan;
        }
        for question in plan.questions {
            let found = ANSWERS.iter().find(|(piece, _)| question.to_string().contains(piece));
            let (_, answer) = found.unwrap_or_else(|| panic!("no answer to {question}"));
            lake.answers.insert(question, Ok(columns(answer)));
        }
    }
}
