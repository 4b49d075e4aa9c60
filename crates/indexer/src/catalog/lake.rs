//! The lake's tables, and a plan that fits them.

use std::collections::BTreeMap;

use ontograph_ontology::Ontology;
use ontograph_planner::{Columns, DataType, Lake, LakeTable, Layout, Plan, sql};
use ontograph_warehouse::Statement;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::client::Client;

#[derive(Debug, Clone)]
pub(crate) struct LakeCatalog {
    pub lake: Lake,
    pub(super) facts: BTreeMap<String, Facts>,
    pub(super) server_start: i64,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Facts {
    name: String,
    /// Changes when the table is swapped or altered.
    pub identity: String,
    engine_full: String,
    sorting_key: String,
    columns: Vec<(u64, String, String)>,
    merges_delete: bool,
    /// The database and the name of each materialized view that reads it.
    views: Vec<(String, String)>,
    /// If it is such a view with a `TO`, the database and the name of that table.
    target: (String, String),
    /// Of a table that takes lightweight updates.
    pub rows_with_patches: Option<u64>,
    server_start: i64,
}

/// What `DESCRIBE` answered, kept so that a run with nothing to do need not ask again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answers {
    /// They hold while the lake's tables are the same.
    lake: String,
    columns: BTreeMap<String, Vec<(String, String)>>,
}

fn columns<'a>(described: impl IntoIterator<Item = (&'a String, &'a String)>) -> Columns {
    described
        .into_iter()
        .map(|(name, data_type)| (name.clone(), DataType::parse(data_type)))
        .collect()
}

/// A pattern for a materialized view's `CREATE`. Groups 3 and 4 are the table that it fills.
pub(super) fn view_target() -> String {
    let name = r"(`(?:[^`\\]|\\.)*`|\w+)";
    format!(r"^CREATE MATERIALIZED VIEW {name}\.{name} TO {name}\.{name}")
}

impl LakeCatalog {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        let query = "
            WITH extractGroups(if(engine = 'MaterializedView', create_table_query, ''), {to:String}) AS filled
            SELECT
                name, engine_full, sorting_key, columns,
                arrayZip(dependencies_database, dependencies_table) AS views,
                (filled[3], filled[4]) AS target,
                toString(uuid) || ' ' || hex(sipHash64(create_table_query)) AS identity,
                toBool(match(create_table_query, ' TTL |merge_with_cleanup|clean_deleted_rows')) AS merges_delete,
                if(match(create_table_query, 'enable_block_offset_column'), total_rows, NULL) AS rows_with_patches,
                toInt64(now()) - uptime() AS server_start
            FROM system.tables
            INNER JOIN (
                SELECT table, arraySort(groupArray((position, name, type))) AS columns
                FROM system.columns
                WHERE database = {database:String} AND default_kind != 'EPHEMERAL'
                GROUP BY table
            ) AS described ON name = described.table
            WHERE database = {database:String}";
        let database = client.databases.lake.clone();
        let query = Statement::new(query).param("database", &database).param("to", view_target());
        let facts: Vec<Facts> = client.fetch(query).await?;
        // A view without a `TO` keeps the rows itself. One in another database is named in their place.
        let filled_by = |view: &(String, String)| {
            let found = facts.iter().find(|it| view.0 == database && it.name == view.1);
            let target = found.map(|it| &it.target).filter(|(_, table)| !table.is_empty());
            let (home, table) = target.unwrap_or(view);
            let (home, table) = (sql::unquote(home), sql::unquote(table));
            if home == database { table } else { format!("{home}.{table}") }
        };
        let tables = facts.iter().map(|facts| {
            let columns =
                columns(facts.columns.iter().map(|(_, name, data_type)| (name, data_type)));
            let (engine_full, sorting_key) = (facts.engine_full.clone(), facts.sorting_key.clone());
            let fills = facts.views.iter().map(filled_by).collect();
            (facts.name.clone(), LakeTable { columns, engine_full, sorting_key, fills })
        });
        let mut tables: BTreeMap<_, _> = tables.collect();
        // Such a view shows the table that it fills.
        for view in facts.iter().filter(|it| !it.target.1.is_empty()) {
            let target = tables.get(&filled_by(&(database.clone(), view.name.clone())));
            if let Some(passing) = target.filter(|it| !it.keeps_rows()).cloned() {
                tables.insert(view.name.clone(), passing);
            }
        }
        Ok(Self {
            lake: Lake { database, tables, ..Lake::default() },
            server_start: facts.first().map_or(0, |facts| facts.server_start),
            facts: facts.into_iter().map(|facts| (facts.name.clone(), facts)).collect(),
        })
    }

    /// Whether merges can remove more than superseded rows.
    pub fn merges_delete(&self, table: &str) -> bool {
        self.facts.get(table).is_some_and(|facts| facts.merges_delete)
    }

    /// Plans, and asks the server what the planner cannot know. `answers` is read and updated.
    pub async fn plan(
        &mut self,
        client: &Client,
        ontology: &Ontology,
        layout: &Layout,
        answers: &mut Answers,
    ) -> Result<Plan, Error> {
        #[derive(Deserialize)]
        struct Described {
            name: String,
            r#type: String,
        }
        let lake = crate::digest(self.facts.values().map(|facts| &facts.identity));
        if answers.lake != lake {
            *answers = Answers { lake, columns: BTreeMap::new() };
        }
        // A lake with no tables may have no database either.
        let has_database = !self.facts.is_empty();
        let ask = |sql: &String| match has_database {
            true => client.over_lake(sql),
            false => client.over_lake(sql).database("system"),
        };
        loop {
            let plan = Plan::new(ontology, &self.lake, layout);
            if plan.questions.is_empty() {
                return Ok(plan);
            }
            for question in plan.questions {
                let key = crate::digest([&question]);
                let answer = match answers.columns.get(&key) {
                    Some(known) => Ok(known.clone()),
                    None => match client.fetch::<Described>(ask(&question)).await {
                        Ok(rows) => Ok(rows.into_iter().map(|it| (it.name, it.r#type)).collect()),
                        Err(error) if error.ends_the_run() || error.is_transient() => {
                            return Err(error);
                        }
                        Err(error) => Err(without_our_sql(&error.to_string())),
                    },
                };
                answers
                    .columns
                    .extend(answer.iter().map(|described| (key.clone(), described.clone())));
                let answer =
                    answer.map(|described| columns(described.iter().map(|(name, it)| (name, it))));
                self.lake.answers.insert(question, answer);
            }
        }
    }
}

/// The server quotes the whole query around an author's mistake.
pub(crate) fn without_our_sql(message: &str) -> String {
    let end = [" In scope ", " in scope "].iter().filter_map(|mark| message.find(mark)).min();
    message[..end.unwrap_or(message.len())].trim_end_matches(['.', ':']).to_owned()
}
