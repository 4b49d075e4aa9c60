//! Stages a Parquet file, which ClickHouse reads as it is.

use std::io::SeekFrom;

use ontograph_planner::sql;
use ontograph_warehouse::{Statement, Warehouse};
use serde::Deserialize;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::error::excerpt;
use super::stage::{Stage, in_order};
use super::table::{self, Column};
use super::values::Kind;
use super::{Input, Options, Problem, Progress, Watch};

const MAGIC: &[u8] = b"PAR1";
const LARGEST_FOOTER: u64 = 64 << 20;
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
    let Some(table) = &stage.table else {
        return send(warehouse, &stage.create(&own).await?, file, watch).await;
    };

    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    for column in own {
        if let Some(target) = table.resolve(&column.name, options).map_err(Problem::Content)? {
            sources.push(column);
            targets.push(target);
        }
    }
    table::check_distinct(targets.iter())?;

    // First in the file's own types, since a cast would wrap or clamp what does not fit.
    let raw = stage.scratch(&sources).await?;
    send(warehouse, &format!("INSERT INTO {raw}"), file, watch).await?;
    for (source, target) in sources.iter().zip(&targets) {
        check_fit(warehouse, &raw, source, target).await?;
    }
    let (insert, names) = (stage.create(&targets).await?, table::names(&sources));
    let convert = in_order(format!("{insert} SELECT {names} FROM {raw}"));
    warehouse.execute(convert.setting("insert_null_as_default", 1)).await?;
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
    if length > LARGEST_FOOTER {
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

async fn check_fit(
    warehouse: &Warehouse,
    raw: &str,
    source: &Column,
    target: &Column,
) -> Result<(), Problem> {
    #[derive(Deserialize)]
    struct Misfit {
        #[serde(rename = "_misfit")]
        value: String,
    }
    let (name, type_name) = (sql::name(&source.name), sql::text(&target.type_name));
    let cast = format!("CAST(assumeNotNull({name}), {type_name})");
    let changes = match (Kind::of(&source.type_name), Kind::of(&target.type_name)) {
        (from, to) if from == to => return Ok(()),
        (Kind::Integer(_) | Kind::Float | Kind::Decimal { .. }, Kind::Integer(_)) => {
            format!("{cast} != {name}")
        }
        (Kind::Text, Kind::Integer(_)) => {
            format!(
                "toInt256OrNull({name}) IS NULL OR accurateCastOrDefault({name}, {type_name}) != toInt256OrNull({name})"
            )
        }
        (Kind::Time(_), Kind::Time(_)) => {
            format!("toDateTime64({cast}, 0, 'UTC') != toDateTime64({name}, 0, 'UTC')")
        }
        _ => return Ok(()),
    };
    let find = format!(
        "SELECT toString({name}) AS _misfit FROM {raw} WHERE {name} IS NOT NULL AND ({changes}) LIMIT 1"
    );
    let Some(Misfit { value }) = warehouse.fetch(find).await?.pop() else { return Ok(()) };
    Err(Problem::Content(format!(
        "{} in column {} does not fit its type, {}; mend the value, or change the type",
        excerpt(&value),
        excerpt(&source.name),
        target.type_name,
    )))
}
