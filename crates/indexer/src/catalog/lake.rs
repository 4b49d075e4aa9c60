//! The lake's tables, and a plan that fits them.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::Ontology;
use ontograph_planner::{Behind, Lake, LakeTable, Layout, Merging, Plan};
use serde::{Deserialize, Serialize};

use super::facts::{Facts, columns};
use super::trace::{Trace, Tracer};
use crate::Error;
use crate::client::Client;

#[derive(Debug, Clone)]
pub(crate) struct LakeCatalog {
    pub lake: Lake,
    pub(super) facts: BTreeMap<String, Facts>,
    /// Of the tables that a plan has asked about.
    pub(super) traces: BTreeMap<String, Trace>,
    pub(super) server_start: i64,
}

/// What `DESCRIBE` answered, kept so that a run with nothing to do need not ask again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answers {
    /// They hold while the lake's tables are the same.
    lake: String,
    columns: BTreeMap<String, Vec<(String, String)>>,
}

impl LakeCatalog {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        let database = client.databases.lake.clone();
        let facts = Facts::list(client, None, &database).await?;
        // A view without a `TO` keeps the rows itself. One in another database is named in their place.
        let filled_by = |view: &(String, String)| {
            let found = facts.iter().find(|it| view.0 == database && it.name == view.1);
            let target = found.map(|it| &it.target).filter(|(_, table)| !table.is_empty());
            let (home, table) = target.unwrap_or(view);
            let (home, table) = (sql::unquote(home), sql::unquote(table));
            if home == database { table } else { format!("{home}.{table}") }
        };
        let tables = facts.iter().map(|facts| {
            let fills = facts.views.iter().map(filled_by).collect();
            (facts.name.clone(), LakeTable { fills, ..facts.shape() })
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
            traces: BTreeMap::new(),
            server_start: facts.first().map_or(0, |facts| facts.server_start),
            facts: facts.into_iter().map(|facts| (facts.name.clone(), facts)).collect(),
        })
    }

    pub(super) fn merging(&self, table: &Facts) -> Merging {
        self.lake.tables.get(&table.name).map_or(Merging::Unknown, LakeTable::merging)
    }

    pub(super) fn tracer<'a>(&self, client: &'a Client) -> Tracer<'a> {
        Tracer::new(client, &self.lake.database, self.facts.values().cloned().collect())
    }

    async fn look_behind(
        &mut self,
        client: &Client,
        fronts: BTreeSet<String>,
    ) -> Result<(), Error> {
        let mut tracer = self.tracer(client);
        for name in fronts {
            let trace = tracer.trace(&name).await?;
            let (mut behind, doubt) =
                self.lake.tables.get(&name).map(|front| trace.behind(front)).unwrap_or_default();
            if let Behind::Alike(keeper, _) = &mut behind {
                let own = trace.passing.iter().filter_map(|it| self.lake.tables.get(it));
                keeper.fills = own.flat_map(|it| it.fills.clone()).collect();
            }
            let front = self.lake.tables.entry(name.clone()).or_default();
            (front.behind, front.doubt) = (behind, doubt);
            self.traces.insert(name, trace);
        }
        Ok(())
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
        let lake = crate::digest(self.facts.values().map(Facts::identity));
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
            if !plan.fronts.is_empty() {
                self.look_behind(client, plan.fronts).await?;
                continue;
            } else if plan.questions.is_empty() {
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
