//! Stages a Parquet file, which ClickHouse reads as it is.

mod comparison;
mod fit;

use std::io::SeekFrom;

use ontograph_warehouse::{Statement, Warehouse};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::limits::{self, LARGEST_PARQUET_FOOTER};
use super::stage::{Stage, in_order};
use super::table::{self, Column};
use super::{Input, Options, Problem, Progress, Watch};
use fit::Conversion;

const MAGIC: &[u8] = b"PAR1";
const CHUNK_BYTES: u64 = 1 << 20;

pub async fn stage(
    stage: &mut Stage<'_>,
    input: &Input,
    options: &Options,
    watch: &Watch,
) -> Result<(), Problem> {
    let warehouse = stage.warehouse;
    let mut file = File::open(input.path()).await?;
    let own = describe(warehouse, &mut file).await?;
    limits::check_columns(own.len(), own.iter().map(|column| column.name.len()).sum())
        .map_err(Problem::Content)?;

    let mut conversions = Vec::new();
    for column in own {
        let target = match &stage.table {
            Some(table) => table.resolve(&column.name, options).map_err(Problem::Content)?,
            None => Some(column.clone()),
        };
        conversions.extend(target.map(|target| Conversion::new(column, target)));
    }
    let (sources, targets): (Vec<_>, Vec<_>) =
        conversions.iter().map(|it| (it.raw_column(), it.target.clone())).unzip();
    table::check_distinct(targets.iter())?;
    let is_as_read = sources.iter().zip(&targets).all(|(from, to)| from.type_name == to.type_name);
    if stage.table.is_none() && is_as_read {
        return send(warehouse, &stage.create(&targets).await?, file, watch).await;
    }

    // First in the file's own types, since a cast would wrap or clamp what does not fit.
    let raw = stage.scratch(&sources).await?;
    send(warehouse, &format!("INSERT INTO {raw}"), file, watch).await?;
    fit::check(warehouse, &raw, &conversions, options).await?;
    let values = sql::list(conversions.iter().map(Conversion::value));
    let convert = in_order(format!("{} SELECT {values} FROM {raw}", stage.create(&targets).await?));
    warehouse.execute(convert.settings(fit::settings())).await?;
    Ok(())
}

/// The columns are listed in the file's footer, so only that is sent.
async fn describe(warehouse: &Warehouse, file: &mut File) -> Result<Vec<Column>, Problem> {
    let broken = || {
        let reason = "it does not end like a Parquet file; is it cut short, or compressed again?";
        Problem::Content(reason.into())
    };
    let size = file.metadata().await?.len();
    file.seek(SeekFrom::Start(size.checked_sub(8).ok_or_else(broken)?)).await?;
    let length = u64::from(file.read_u32_le().await?);
    let mut magic = [0; 4];
    file.read_exact(&mut magic).await?;
    let start = size.checked_sub(length + 8).filter(|_| magic == MAGIC).ok_or_else(broken)?;
    if length > LARGEST_PARQUET_FOOTER {
        return Err(Problem::Content("its footer is over 64 MiB; split the file".into()));
    }

    let mut footer = MAGIC.to_vec();
    file.seek(SeekFrom::Start(start)).await?;
    file.read_to_end(&mut footer).await?;
    let describe = format!("DESCRIBE format(Parquet, unhex({}))", sql::text(hex::encode(footer)));
    let statement = Statement::new(describe).setting("print_pretty_type_names", 0);
    Ok(warehouse.fetch(statement).await?)
}

async fn send(
    warehouse: &Warehouse,
    insert: &str,
    mut file: File,
    watch: &Watch,
) -> Result<(), Problem> {
    let statement = in_order(format!("{insert} FORMAT Parquet"))
        .setting("input_format_parquet_preserve_order", 1);
    let mut upload = warehouse.upload(statement).await?;
    let (mut done, total) = (0, file.metadata().await?.len());
    file.rewind().await?;
    loop {
        watch.report(Progress::Sending { done, total })?;
        let mut chunk = Vec::new();
        if (&mut file).take(CHUNK_BYTES).read_to_end(&mut chunk).await? == 0 {
            return Ok(upload.finish().await?);
        }
        done += chunk.len() as u64;
        upload.send(chunk).await?;
    }
}
