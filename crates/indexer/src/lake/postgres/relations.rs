//! PostgreSQL's tables and views, and their names in the lake.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::emit::postgres::{Column, Object, READER_PREFIX, can_read_name, catalog};
use ontograph_warehouse::Postgres;
use serde::Deserialize;

use super::types::{Content, Resolved, Types};
use crate::client::Client;
use crate::error::{Error, PostgresError};

pub(crate) const DEFAULT_SCHEMA: &str = "public";

/// Which schemas are read if the URL lists none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schemas {
    /// Only [`DEFAULT_SCHEMA`].
    Listed,
    /// All that have a table.
    Found,
}

#[derive(Debug, Clone)]
pub(crate) struct Relation {
    pub number: u32,
    /// In the lake. Outside the first schema, it starts with its schema and a dot.
    pub name: String,
    pub schema: String,
    pub own_name: String,
    /// It is no view, and no foreign table.
    pub is_table: bool,
    /// By their numbers.
    pub columns: BTreeMap<i16, (Column, Content)>,
    /// The columns that are not in the lake, and why.
    pub unreadable: Vec<(String, &'static str)>,
    /// Why it is not in the lake.
    pub obstacle: Option<&'static str>,
}

#[derive(Deserialize)]
struct Schema {
    oid: u32,
    nspname: String,
}

#[derive(Deserialize)]
struct Class {
    oid: u32,
    relname: String,
    relnamespace: u32,
    relkind: String,
    relispartition: bool,
}

#[derive(Deserialize)]
struct Attribute {
    attrelid: u32,
    attnum: i16,
    attname: String,
    atttypid: u32,
    atttypmod: i32,
    attnotnull: bool,
    attisdropped: bool,
    /// The grants on this column alone.
    attacl: Option<String>,
}

#[derive(Deserialize)]
struct Granted {
    table_schema: String,
    table_name: String,
    column_name: String,
}

/// In the order of their schemas. A partition is read through its table, and is not among them.
pub(super) async fn read(
    client: &Client,
    postgres: &Postgres,
    unlisted: Schemas,
) -> Result<Vec<Relation>, Error> {
    let lake = &client.databases.lake;
    let (schemas, mut classes, attributes, types) = tokio::try_join!(
        client.fetch::<Schema>(catalog::SCHEMAS.rows(lake)),
        client.fetch::<Class>(catalog::RELATIONS.rows(lake)),
        client.fetch::<Attribute>(catalog::COLUMNS.rows(lake)),
        Types::read(client),
    )?;
    classes.retain(|it| !it.relispartition);
    classes.sort_by(|a, b| a.relname.cmp(&b.relname));

    let mut relations = Vec::new();
    for (at, schema) in chosen(&schemas, &classes, postgres, unlisted)?.into_iter().enumerate() {
        let own = classes.iter().filter(|it| it.relnamespace == schema.oid);
        relations.extend(own.map(|class| Relation::new(class, &schema.nspname, at == 0)));
    }
    // That list is slow to read, and most databases grant only whole tables.
    let mut granted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    if attributes.iter().any(|it| it.attacl.is_some()) {
        for it in client.fetch::<Granted>(catalog::GRANTED_COLUMNS.rows(lake)).await? {
            granted.entry((it.table_schema, it.table_name)).or_default().insert(it.column_name);
        }
    }
    let mut by_number: BTreeMap<_, _> = relations.iter_mut().map(|it| (it.number, it)).collect();
    for attribute in attributes.into_iter().filter(|it| !it.attisdropped) {
        if let Some(relation) = by_number.get_mut(&attribute.attrelid) {
            // A table without any grant stays whole, so that reading it says what is wrong.
            let own = granted.get(&(relation.schema.clone(), relation.own_name.clone()));
            let is_withheld = own.is_some_and(|it| !it.contains(&attribute.attname));
            relation.add(attribute, is_withheld, &types);
        }
    }
    let mut taken = BTreeSet::new();
    for relation in &mut relations {
        relation.obstacle = relation.find_obstacle(&mut taken);
    }
    Ok(relations)
}

fn chosen<'a>(
    schemas: &'a [Schema],
    classes: &[Class],
    postgres: &Postgres,
    unlisted: Schemas,
) -> Result<Vec<&'a Schema>, PostgresError> {
    let named = |name: &str| {
        let found = schemas.iter().find(|it| it.nspname == name);
        found.ok_or_else(|| PostgresError::NoSchema(name.into()))
    };
    if !postgres.schemas.is_empty() {
        return postgres.schemas.iter().map(|name| named(name)).collect();
    } else if unlisted == Schemas::Listed {
        return Ok(vec![named(DEFAULT_SCHEMA)?]);
    }
    let is_users = |it: &&Schema| {
        !it.nspname.starts_with("pg_")
            && it.nspname != "information_schema"
            && classes.iter().any(|class| class.relnamespace == it.oid && class.is_table())
    };
    let mut found: Vec<_> = schemas.iter().filter(is_users).collect();
    found.sort_by_key(|it| (it.nspname != DEFAULT_SCHEMA, &it.nspname));
    Ok(found)
}

impl Class {
    fn is_table(&self) -> bool {
        ["r", "p"].contains(&self.relkind.as_str())
    }
}

impl Relation {
    fn new(class: &Class, schema: &str, is_first_schema: bool) -> Self {
        let own_name = class.relname.clone();
        Self {
            number: class.oid,
            name: if is_first_schema { own_name.clone() } else { format!("{schema}.{own_name}") },
            schema: schema.into(),
            own_name,
            is_table: class.is_table(),
            columns: BTreeMap::new(),
            unreadable: Vec::new(),
            obstacle: None,
        }
    }

    fn add(&mut self, attribute: Attribute, is_withheld: bool, types: &Types) {
        let Attribute { attnum, attname: name, atttypid, atttypmod, attnotnull, .. } = attribute;
        if !can_read_name(&name) {
            return self.unreadable.push((name, "ClickHouse cannot ask for that name"));
        } else if is_withheld {
            return self.unreadable.push((name, "it is not granted to this user"));
        }
        let Resolved { kind, content, is_array } = types.resolve(atttypid, atttypmod);
        let column = Column { name, kind, is_array, nullable: !attnotnull };
        self.columns.insert(attnum, (column, content));
    }

    fn find_obstacle(&self, taken: &mut BTreeSet<String>) -> Option<&'static str> {
        if !can_read_name(&self.schema) || !can_read_name(&self.own_name) {
            Some("ClickHouse cannot ask PostgreSQL for a name with `\"` or `\\`; rename it")
        } else if self.name.starts_with(READER_PREFIX) || !taken.insert(self.name.clone()) {
            Some("its name is taken in the lake; rename it")
        } else if self.columns.is_empty() {
            Some("it has no column that can be read")
        } else {
            None
        }
    }

    pub(super) fn objects(&self, lake: &str) -> [Object; 2] {
        let columns: Vec<_> = self.columns.values().map(|(column, _)| column.clone()).collect();
        Object::pair(lake, &self.name, (&self.schema, &self.own_name), &columns)
    }

    /// `None` if one of them is an expression, or is not in the lake.
    pub(super) fn column_names(&self, numbers: &[i16]) -> Option<Vec<String>> {
        numbers.iter().map(|it| Some(self.columns.get(it)?.0.name.clone())).collect()
    }
}
