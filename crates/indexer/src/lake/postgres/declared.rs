//! What a PostgreSQL schema says beyond its columns: keys, enums and comments.

use std::collections::BTreeMap;

use ontograph_planner::emit::postgres::catalog;
use serde::Deserialize;

use super::relations::Relation;
use super::types::Content;
use crate::client::Client;
use crate::error::Error;

/// Of one table.
#[derive(Debug, Clone, Default)]
pub(crate) struct Declared {
    pub comment: Option<String>,
    pub primary_key: Option<Vec<String>>,
    /// Those that hold for all rows. The ones without NULLs come first, and then the shortest.
    pub unique_keys: Vec<Vec<String>>,
    /// The columns of every unique key, with `None` for one that is not in the lake.
    key_columns: Vec<Vec<Option<String>>>,
    /// In the order of their columns.
    pub foreign_keys: Vec<ForeignKey>,
    pub columns: BTreeMap<String, DeclaredColumn>,
    /// The columns that are not in the lake, and why.
    pub unreadable: Vec<(String, &'static str)>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct DeclaredColumn {
    pub comment: Option<String>,
    pub content: Content,
    /// An enum's, in their order.
    pub labels: Vec<String>,
    pub is_required: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct ForeignKey {
    pub name: String,
    pub columns: Vec<String>,
    /// The table's name in the lake, and its column for each of `columns`. `None` if it is not there.
    pub target: Option<(String, Vec<String>)>,
}

#[derive(Deserialize)]
struct Index {
    indrelid: u32,
    /// The numbers of its key's columns, and then of those that it only includes.
    indkey: String,
    indnkeyatts: usize,
    indisprimary: bool,
    indisunique: bool,
    indisvalid: bool,
    indpred: Option<String>,
}

#[derive(Deserialize)]
struct Constraint {
    conname: String,
    conrelid: u32,
    conkey: Vec<i16>,
    confrelid: u32,
    confkey: Vec<i16>,
}

#[derive(Deserialize)]
struct Label {
    enumtypid: u32,
    enumsortorder: f64,
    enumlabel: String,
}

#[derive(Deserialize)]
struct Comment {
    objoid: u32,
    /// A column's number, or 0 for the table.
    objsubid: i16,
    description: String,
}

impl Declared {
    /// By each relation's name in the lake.
    pub async fn read(
        client: &Client,
        relations: &[Relation],
    ) -> Result<BTreeMap<String, Self>, Error> {
        let lake = &client.databases.lake;
        let (indexes, mut constraints, mut labels, comments) = tokio::try_join!(
            client.fetch::<Index>(catalog::INDEXES.rows(lake)),
            client.fetch::<Constraint>(catalog::FOREIGN_KEYS.rows(lake)),
            client.fetch::<Label>(catalog::LABELS.rows(lake)),
            client.fetch::<Comment>(catalog::COMMENTS.rows(lake)),
        )?;
        labels.sort_by(|a, b| a.enumsortorder.total_cmp(&b.enumsortorder));
        constraints.sort_by(|a, b| (&a.conkey, &a.conname).cmp(&(&b.conkey, &b.conname)));
        let comments: BTreeMap<_, _> =
            comments.into_iter().map(|it| ((it.objoid, it.objsubid), it.description)).collect();
        let in_lake = || relations.iter().filter(|it| it.obstacle.is_none());
        let by_number = in_lake().map(|it| (it.number, it)).collect();

        let of_relation = |relation: &Relation| {
            let comment = |column: i16| comments.get(&(relation.number, column)).cloned();
            let columns = relation.columns.iter().map(|(number, (column, content))| {
                let labels = labels.iter().filter(|it| *content == Content::Label(it.enumtypid));
                let declared = DeclaredColumn {
                    comment: comment(*number),
                    content: *content,
                    labels: labels.map(|it| it.enumlabel.clone()).collect(),
                    is_required: !column.nullable,
                };
                (column.name.clone(), declared)
            });
            let own = constraints.iter().filter(|it| it.conrelid == relation.number);
            let mut declared = Self {
                comment: comment(0),
                foreign_keys: own.filter_map(|it| it.named(relation, &by_number)).collect(),
                columns: columns.collect(),
                unreadable: relation.unreadable.clone(),
                ..Self::default()
            };
            declared.add_keys(relation, &indexes);
            (relation.name.clone(), declared)
        };
        Ok(in_lake().map(of_relation).collect())
    }

    fn add_keys(&mut self, relation: &Relation, indexes: &[Index]) {
        let mut unique = Vec::new();
        for index in indexes.iter().filter(|it| it.indrelid == relation.number) {
            let Some(numbers) = index.unique_columns() else { continue };
            let name = |number: &i16| relation.column_names(&[*number])?.pop();
            self.key_columns.push(numbers.iter().map(name).collect());
            match relation.column_names(&numbers) {
                Some(columns) if index.indisprimary => self.primary_key = Some(columns),
                columns => unique.extend(columns),
            }
        }
        unique.sort_by_key(|it| (!self.is_required(it), it.len(), it.clone()));
        self.unique_keys = unique;
    }

    /// Whether a key needs more than these columns and none needs less, so that they may repeat.
    pub fn lets_repeat(&self, columns: &[String]) -> bool {
        let is_among = |it: &Option<String>| it.as_ref().is_some_and(|it| columns.contains(it));
        let mut keys = self.key_columns.iter();
        !keys.clone().any(|key| key.iter().all(is_among))
            && keys.any(|key| key.iter().filter(|it| is_among(it)).count() == columns.len())
    }

    /// Whether none of these columns can be NULL.
    pub fn is_required(&self, columns: &[String]) -> bool {
        columns.iter().all(|name| self.columns.get(name).is_some_and(|it| it.is_required))
    }
}

impl Index {
    fn unique_columns(&self) -> Option<Vec<i16>> {
        let holds = self.indisunique && self.indisvalid && self.indpred.is_none();
        let numbers = self.indkey.split(' ').take(self.indnkeyatts).map(|it| it.parse().ok());
        holds.then(|| numbers.collect())?
    }
}

impl Constraint {
    fn named(&self, own: &Relation, all: &BTreeMap<u32, &Relation>) -> Option<ForeignKey> {
        let far = all.get(&self.confrelid);
        Some(ForeignKey {
            name: self.conname.clone(),
            columns: own.column_names(&self.conkey)?,
            target: far.and_then(|it| Some((it.name.clone(), it.column_names(&self.confkey)?))),
        })
    }
}
