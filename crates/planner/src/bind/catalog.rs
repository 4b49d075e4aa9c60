//! Looks things up in the lake, and collects the questions that only the server can answer.

use std::cell::RefCell;
use std::collections::BTreeSet;

use ontograph_ontology::{Located, Location, Reads, TableName, TablePath, nearest};
use sql::{Relation, Select};

use crate::lake::{Behind, Columns, DataType, Lake, LakeTable, Merging, Question};
use crate::problem::{Cause, Problem};

pub(crate) struct Catalog<'a> {
    pub lake: &'a Lake,
    pub questions: RefCell<BTreeSet<Question>>,
    /// See [`super::Plan::fronts`].
    pub fronts: RefCell<BTreeSet<String>>,
    functions: RefCell<BTreeSet<String>>,
}

/// What an author's SQL depends on besides the row that it is computed for.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dependencies {
    /// One of another database is quoted, with that database.
    pub tables: BTreeSet<String>,
    /// The clock, a dictionary, or anything else that shows no change.
    pub is_unsettled: bool,
}

impl Dependencies {
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && !self.is_unsettled
    }

    pub fn add(&mut self, other: Self) {
        self.tables.extend(other.tables);
        self.is_unsettled |= other.is_unsettled;
    }
}

impl<'a> Catalog<'a> {
    pub fn new(lake: &'a Lake) -> Self {
        let (questions, fronts, functions) = Default::default();
        Self { lake, questions, fronts, functions }
    }

    pub fn table(&self, name: &Located<TableName>) -> Result<&'a LakeTable, Problem> {
        let table = self.lake.tables.get(name.as_str()).ok_or_else(|| {
            let real = self.lake.tables.keys().filter(|it| !self.lake.assumed.contains(*it));
            let known = real.map(String::as_str);
            Cause::MissingTable {
                database: self.lake.database.clone(),
                table: name.to_string(),
                nearest: nearest(name.as_str(), known).map(str::to_owned),
                is_postgres: self.lake.is_postgres,
            }
            .at(&name.location)
        })?;
        let cause = match &table.behind {
            _ if !table.keeps_rows() => {
                let (engine, destinations) =
                    (table.storing_table().engine(), self.lake.destinations_of(table));
                Cause::KeepsNoRows { table: name.to_string(), engine, destinations }
            }
            Behind::Unreachable(reason) => {
                Cause::Refused { table: name.to_string(), reason: reason.clone() }
            }
            Behind::Unasked if table.merging() == Merging::Unknown => {
                self.fronts.borrow_mut().insert(name.to_string());
                return Ok(table);
            }
            _ => return Ok(table),
        };
        Err(cause.at(&name.location))
    }

    pub fn describe(
        &self,
        query: Select,
        table: &str,
        at: &Location,
    ) -> Result<&'a Columns, Problem> {
        let question = Question::Columns(query.into());
        let remembered = self.lake.remembered.as_ref();
        let remembered = remembered.and_then(|it| it.answers.get(&(it.key)(&question)));
        match self.lake.answers.get(&question) {
            Some(Ok(columns)) => Ok(columns),
            Some(Err(reason)) => {
                Err(Cause::Refused { table: table.into(), reason: reason.clone() }.at(at))
            }
            None => remembered.ok_or_else(|| {
                self.questions.borrow_mut().insert(question);
                Cause::Unanswered.at(at)
            }),
        }
    }

    /// The type of an expression over these columns of `table`. They stand in the question, so that an
    /// answer is never kept past a change of theirs.
    pub fn type_of(
        &self,
        expression: &str,
        columns: impl Iterator<Item = (String, impl ToString)>,
        table: &str,
        at: &Location,
    ) -> Result<&'a DataType, Problem> {
        let stand_ins = columns
            .map(|(name, it)| format!("materialize({}) AS {}", sql::default(it), sql::name(name)));
        let row = Relation::from(Select::from(sql::function("numbers", [0])).items(stand_ins));
        let query = Select::from(row.aliased(sql::name(table))).named(expression, "_og_value");
        // A filter takes no aggregate function, and only the server knows them all.
        match self.describe(query.clone().filter("NOT ignore(_og_value)"), table, at) {
            Err(Problem { cause: Cause::Refused { .. }, .. }) => {
                self.describe(query, table, at)?;
                Err(Cause::Aggregates.at(at))
            }
            columns => columns?.values().next().ok_or_else(|| Cause::Unanswered.at(at)),
        }
    }

    /// `is_column` says which of the names after an `IN` are no tables.
    pub fn dependencies(
        &self,
        reads: &Reads,
        is_column: impl Fn(&TablePath) -> bool,
    ) -> Dependencies {
        let mut dependencies = self.named_by(reads, is_column);
        for table in dependencies.tables.clone().iter().filter_map(|it| self.lake.tables.get(it)) {
            // A `*` may stand for any of them.
            dependencies.add(self.behind_columns(table, |it| reads.has_star || reads.mentions(it)));
        }
        dependencies
    }

    /// What the server reads to compute these columns of a table.
    pub fn behind_columns(
        &self,
        table: &LakeTable,
        is_read: impl Fn(&str) -> bool,
    ) -> Dependencies {
        // An `ALIAS` may be computed from any other column.
        let reads_alias = table.aliases.keys().any(|it| is_read(it));
        let is_unsettled = table.looked_up.iter().any(|it| reads_alias || is_read(it));
        let mut dependencies = Dependencies { is_unsettled, ..Dependencies::default() };
        for alias in table.aliases.values().filter(|_| reads_alias) {
            let is_column =
                |path: &TablePath| path.first().is_some_and(|it| table.columns.contains_key(it));
            dependencies.add(self.named_by(&Reads::of(alias), is_column));
        }
        dependencies
    }

    fn named_by(&self, reads: &Reads, is_column: impl Fn(&TablePath) -> bool) -> Dependencies {
        // An expression that cannot fail calls only functions that are known to be settled.
        let functions = reads.functions.iter().filter(|_| reads.can_fail);
        self.functions.borrow_mut().extend(functions.cloned());
        let tables = reads.tables.iter().chain(reads.sets.iter().filter(|it| !is_column(it)));
        let name = |path: &TablePath| match path.as_slice() {
            [database, table] if *database == self.lake.database => table.clone(),
            [database, table] => sql::table(database, table).to_string(),
            _ => path.join("."),
        };
        let calls_unsettled = reads.functions.iter().any(|it| self.lake.is_unsettled(it));
        let is_unsettled = reads.is_opaque || calls_unsettled;
        Dependencies { tables: tables.map(name).collect(), is_unsettled }
    }

    /// The question about functions waits until all others are answered, so that it is asked once.
    pub fn take_questions(&self) -> BTreeSet<Question> {
        let (mut questions, functions) = (self.questions.take(), self.functions.take());
        let question = Question::Unsettled(functions.clone());
        if questions.is_empty()
            && !functions.is_empty()
            && !self.lake.answers.contains_key(&question)
        {
            questions.insert(question);
        }
        questions
    }
}
