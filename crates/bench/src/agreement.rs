//! Checks that two sides built the same graph.

use sql::{list, name};

use crate::measure::number;
use crate::models::Model;
use crate::{Bench, Result};

pub async fn checksum(bench: &Bench, table: &str, columns: &[impl AsRef<str>]) -> Result<u64> {
    let texts = list(columns.iter().map(|it| format!("toString({})", name(it))));
    number(bench, &format!("SELECT sum(cityHash64(tuple({texts}))) FROM {table}")).await
}

/// `theirs` gives the other side's table for a model. Several models can name one table.
pub async fn check(
    bench: &Bench,
    models: &[Model],
    ours: &str,
    theirs: impl Fn(&Model) -> String,
) -> Result<()> {
    let mut views: Vec<_> = models.iter().map(|model| (&model.view, &model.columns)).collect();
    views.sort();
    views.dedup();
    for (view, columns) in views {
        let mut tables: Vec<_> =
            models.iter().filter(|model| model.view == *view).map(&theirs).collect();
        tables.dedup();
        let mut sums = [0_u64; 2];
        for (sum, tables) in sums.iter_mut().zip([&[format!("{ours}.{view}")][..], &tables]) {
            for table in tables {
                *sum = sum.wrapping_add(checksum(bench, table, columns).await?);
            }
        }
        if sums[0] != sums[1] {
            return Err(format!("{ours}.{view} differs from {}", list(tables)).into());
        }
    }
    Ok(())
}
