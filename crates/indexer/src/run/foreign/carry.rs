//! Runs one passage of others' rows.

use ontograph_planner::{Columns, DataType, Passage};
use serde::Deserialize;
use sql::Insert;

use crate::Error;
use crate::run::Run;

/// `fsync_part_directory` fails where the data path is relative. A journal keeps renames in order anyway.
const SYNC: &str = "MODIFY SETTING fsync_after_insert = 1";
const NO_SYNC: &str = "RESET SETTING fsync_after_insert";

impl Run<'_> {
    /// Returns whether anything had changed in the table `source`.
    pub(super) async fn carry(&self, passage: &Passage, source: &str) -> Result<bool, Error> {
        if self.insert_in_graph(&passage.find()).await? == 0 {
            return Ok(false);
        }
        self.require_fit(passage, source).await?;
        // The source may be dropped next, and no rebuild brings back a copy that a power cut lost.
        let alter = async |action| {
            let ddl = self.writer.client.topology.alter(&passage.target, action);
            self.writer.define(self.can_lose_writes().then(|| vec![ddl])).await
        };
        alter(SYNC).await?;
        for copy in passage.copy() {
            self.insert_in_graph(&copy).await?;
        }
        alter(NO_SYNC).await?;
        self.insert_in_graph(&passage.settle()).await?;
        Ok(true)
    }

    async fn require_fit(&self, passage: &Passage, source: &str) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Misfit {
            value: String,
        }
        if let Some(query) = passage.repeated_key()
            && let Some(Misfit { value: key }) = self.writer.fetch(query).await?.pop()
        {
            return Err(Error::ForeignKey { table: source.into(), key });
        }
        for (column, data_type, query) in passage.misfits().collect::<Vec<_>>() {
            if let Some(Misfit { value }) = self.writer.fetch(query).await?.pop() {
                let (table, column, data_type) =
                    (source.into(), column.into(), data_type.to_string());
                return Err(Error::ForeignValue { table, column, value, data_type });
            }
        }
        Ok(())
    }

    /// An ontology without a source needs no lake database.
    async fn insert_in_graph(&self, insert: &Insert) -> Result<u64, Error> {
        let statement = self.writer.statement(insert, &[("stamp", self.writer.stamp())]);
        self.writer.execute(statement.database(&self.writer.client.databases.graph)).await
    }

    pub(super) async fn columns_of(&self, table: &str) -> Result<Columns, Error> {
        #[derive(Deserialize)]
        struct Column {
            name: String,
            r#type: String,
        }
        let columns: Vec<Column> =
            self.writer.fetch(format!("DESCRIBE {}", self.writer.graph_table(table))).await?;
        Ok(columns.into_iter().map(|it| (it.name, DataType::parse(&it.r#type))).collect())
    }
}
