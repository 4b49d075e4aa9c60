//! Keeps each consumer's count of the values that do not fit. A batch's share is put on record with
//! the batch, so it counts once however often that is applied, and no run reads the whole ledger.

use serde::Deserialize;
use sql::LakeUse;

use super::refresh::Refresh;
use crate::Error;
use crate::state::Consumer;

#[derive(Deserialize)]
pub(super) struct Count {
    name: String,
    rows: i64,
}

impl Refresh<'_> {
    pub(super) async fn unfit_of_batch(&self, batch: u64) -> Result<Vec<Count>, Error> {
        self.count_unfit(self.definition.count_unfit_of_batch(), batch).await
    }

    /// For when the ledger has been written without batches, or is not trusted.
    pub(super) async fn recount_unfit(&self) -> Result<(), Error> {
        let counts = self.count_unfit(self.definition.count_unfit(), 0).await?;
        self.update(|record| {
            record.unfit.clear();
            add(record, counts);
        })
        .await;
        Ok(())
    }

    async fn count_unfit(&self, query: Option<String>, batch: u64) -> Result<Vec<Count>, Error> {
        let may_have_any =
            self.definition.can_lose_values() || !self.record.lock().await.unfit.is_empty();
        self.ask(query.filter(|_| may_have_any), batch, LakeUse::None).await
    }
}

pub(super) fn add(record: &mut Consumer, counts: Vec<Count>) {
    for Count { name, rows } in counts {
        let total = record.unfit.entry(name).or_default();
        *total = total.saturating_add_signed(rows);
    }
    record.unfit.retain(|_, rows| *rows > 0);
}
