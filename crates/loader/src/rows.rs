//! Stages a CSV, TSV or JSON file. A thread reads it while its rows are sent.

use std::borrow::Cow;

use ontograph_warehouse::{Error, Warehouse};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::sync::mpsc;

use super::cell::Cell;
use super::error::excerpt;
use super::schema::{Field, FileSchema};
use super::stage::{Stage, in_order};
use super::text::{DataFile, Pass, Record, Source};
use super::values::{Kind, respell};
use super::{Input, Options, Problem, Watch};

const CHUNK_BYTES: usize = 256 * 1024;
/// Bounds the server's memory. Its own limit for a block is a million rows, however wide they are.
const CELLS_PER_BLOCK: usize = 1 << 25;

pub const SETTINGS: [(&str, &str); 13] = [
    ("date_time_input_format", "best_effort"),
    ("precise_float_parsing", "1"),
    // Inside a `JSON` or a `Dynamic`, the server would guess which text is a date, and in which
    // order.
    ("input_format_try_infer_dates", "0"),
    ("input_format_try_infer_datetimes", "0"),
    ("input_format_null_as_default", "1"),
    ("input_format_defaults_for_omitted_fields", "1"),
    ("input_format_skip_unknown_fields", "0"),
    ("input_format_allow_errors_num", "0"),
    ("input_format_allow_errors_ratio", "0"),
    ("input_format_csv_detect_header", "0"),
    ("input_format_csv_empty_as_default", "0"),
    ("input_format_json_ignore_unknown_keys_in_named_tuple", "0"),
    // With parallel parsing, an error would not name its row.
    ("input_format_parallel_parsing", "0"),
];

pub async fn stage(
    stage: &mut Stage<'_>,
    input: &Input,
    options: &Options,
    watch: &Watch,
) -> Result<(), Problem> {
    let (input, table, options, watch) =
        (input.clone(), stage.table.clone(), options.clone(), watch.clone());
    let detecting = tokio::task::spawn_blocking(move || {
        let source = Source::open(input.path(), &options, &watch)?;
        let file = DataFile::open(source, input.format, table.as_ref(), &options)?;
        let schema = FileSchema::detect(&file, table.as_ref(), &options)?;
        Ok::<_, Problem>((file, schema))
    });
    let (file, mut schema) = detecting.await.map_err(std::io::Error::from)??;

    let columns: Vec<_> =
        schema.fields.iter().flatten().map(|field| field.column.clone()).collect();
    let insert = stage.create(&columns).await?;
    if schema.records == 0 {
        return Ok(());
    }
    if columns.iter().any(|column| column.type_name.contains("DateTime64"))
        && misreads_early_fractions(stage.warehouse).await?
    {
        for field in schema.fields.iter_mut().flatten() {
            field.spelling.refuses_early_fractions = true;
        }
    }
    let format = if file.delimiter().is_some() { "CSV" } else { "JSONEachRow" };
    let statement = SETTINGS
        .into_iter()
        .fold(in_order(format!("{insert} FORMAT {format}")), |statement, (name, value)| {
            statement.setting(name, value)
        })
        .tuning("max_insert_block_size", CELLS_PER_BLOCK / columns.len().max(32));

    let (sender, mut chunks) = mpsc::channel(4);
    let reading = tokio::task::spawn_blocking(move || read(&file, &schema, &sender));
    let mut upload = stage.warehouse.upload(statement).await?;
    while let Some(chunk) = chunks.recv().await {
        upload.send(chunk).await?;
    }
    reading.await.map_err(std::io::Error::from)??;
    Ok(upload.finish().await?)
}

/// Whether the server misreads the digits after the second in a time before 1970, as 25.8 does.
pub async fn misreads_early_fractions(warehouse: &Warehouse) -> Result<bool, Error> {
    let time = "parseDateTime64BestEffort('1969-12-31 23:59:58.75', 3, 'UTC')";
    let ask = format!("SELECT 1 WHERE toUnixTimestamp64Milli({time}) != -1250");
    Ok(!warehouse.fetch::<IgnoredAny>(ask).await?.is_empty())
}

fn read(
    file: &DataFile,
    schema: &FileSchema,
    sender: &mpsc::Sender<Vec<u8>>,
) -> Result<(), Problem> {
    let mut records = file.records(Pass::Send)?;
    let mut chunks = Chunks { sender, next: Vec::new() };
    for _ in 0..schema.records {
        let changed = || Problem::Content("it changed while it was read; load it again".into());
        let record = records.next()?.filter(|_| records.names().len() <= schema.fields.len());
        write(
            &record.ok_or_else(changed)?,
            &schema.fields,
            file.delimiter().is_none(),
            &mut chunks,
        )?;
    }
    chunks.flush()
}

fn write(
    record: &Record,
    fields: &[Option<Field>],
    as_json: bool,
    row: &mut Chunks,
) -> Result<(), Problem> {
    row.push(if as_json { "{" } else { "" })?;
    let mut separator = "";
    for (index, cell) in &record.cells {
        let Some(field) = &fields[*index] else { continue };
        let value = checked(cell, field).map_err(|reason| Problem::at(record.line, reason))?;
        row.push(std::mem::replace(&mut separator, ","))?;
        if as_json {
            json_member(cell, field, value).iter().try_for_each(|piece| row.push(piece))?;
            continue;
        }
        match value {
            None => row.push(r"\N")?,
            Some(bare) if is_bare(cell, &field.kind) => row.push(&bare)?,
            Some(text) => {
                for part in text.split('"') {
                    ["\"", part, "\""].into_iter().try_for_each(|piece| row.push(piece))?;
                }
            }
        }
    }
    row.push(if as_json { "}\n" } else { "\n" })
}

/// The value as ClickHouse reads it exactly, or why it does not fit. `None` is NULL.
pub fn checked<'a>(cell: &'a Cell, field: &Field) -> Result<Option<Cow<'a, str>>, String> {
    respell(cell, &field.kind, field.spelling).map_err(|reason| {
        format!("{} in column {} {reason}", excerpt(cell.text()), excerpt(&field.column.name))
    })
}

/// A [`checked`] value with its key, in pieces, so that a long one is not copied.
pub fn json_member<'a>(
    cell: &Cell,
    field: &Field,
    value: Option<Cow<'a, str>>,
) -> [Cow<'a, str>; 3] {
    let value = match value {
        None => "null".into(),
        Some(bare) if is_bare(cell, &field.kind) => bare,
        Some(text) => Value::from(text).to_string().into(),
    };
    [Value::from(field.column.name.as_str()).to_string().into(), ":".into(), value]
}

fn is_bare(cell: &Cell, kind: &Kind) -> bool {
    let takes_json = kind.is_nested() || matches!(kind, Kind::Loose(_) | Kind::Other);
    *kind == Kind::Bool || takes_json && matches!(cell, Cell::Json(_))
}

/// Cuts what is sent into equal parts, so that long records do not pile up in the queue.
struct Chunks<'a> {
    sender: &'a mpsc::Sender<Vec<u8>>,
    next: Vec<u8>,
}

impl Chunks<'_> {
    fn push(&mut self, text: &str) -> Result<(), Problem> {
        for part in text.as_bytes().chunks(CHUNK_BYTES) {
            if self.next.len() + part.len() > CHUNK_BYTES {
                self.flush()?;
            }
            self.next.extend_from_slice(part);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Problem> {
        self.sender.blocking_send(std::mem::take(&mut self.next)).map_err(|_| Problem::Stopped)
    }
}
