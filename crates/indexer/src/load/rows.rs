//! Stages a CSV, TSV or JSON file. A thread reads it while its rows are sent.

use serde_json::Value;
use tokio::sync::mpsc;

use super::error::excerpt;
use super::stage::{Stage, in_order};
use super::survey::{Field, Survey};
use super::text::{Cell, DataFile, Pass, Record, Source};
use super::values::{Kind, respell};
use super::{Input, Options, Problem, Watch};

const CHUNK_BYTES: usize = 256 * 1024;

const SETTINGS: [(&str, &str); 11] = [
    ("date_time_input_format", "best_effort"),
    ("precise_float_parsing", "1"),
    ("input_format_null_as_default", "1"),
    ("input_format_defaults_for_omitted_fields", "1"),
    ("input_format_skip_unknown_fields", "0"),
    ("input_format_allow_errors_num", "0"),
    ("input_format_allow_errors_ratio", "0"),
    ("input_format_csv_detect_header", "0"),
    ("input_format_csv_empty_as_default", "0"),
    ("input_format_json_ignore_unknown_keys_in_named_tuple", "0"),
    // Its threads could not tell the number of a row that they refuse.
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
    let surveying = tokio::task::spawn_blocking(move || {
        let source = Source::open(input.path(), &options, &watch)?;
        let file = DataFile::open(source, input.format, table.as_ref(), &options)?;
        let survey = Survey::take(&file, table.as_ref(), &options)?;
        Ok::<_, Problem>((file, survey))
    });
    let (file, survey) = surveying.await.map_err(std::io::Error::from)??;

    let columns: Vec<_> =
        survey.fields.iter().flatten().map(|field| field.column.clone()).collect();
    let insert = stage.create(&columns).await?;
    if survey.records == 0 {
        return Ok(());
    }
    let format = if file.delimiter().is_some() { "CSV" } else { "JSONEachRow" };
    let statement = SETTINGS
        .into_iter()
        .fold(in_order(format!("{insert} FORMAT {format}")), |statement, (name, value)| {
            statement.setting(name, value)
        });

    let (sender, mut chunks) = mpsc::channel(4);
    let reading = tokio::task::spawn_blocking(move || read(&file, &survey, &sender));
    let mut upload = stage.warehouse.upload(statement).await?;
    while let Some(chunk) = chunks.recv().await {
        upload.send(chunk).await?;
    }
    reading.await.map_err(std::io::Error::from)??;
    Ok(upload.finish().await?)
}

fn read(file: &DataFile, survey: &Survey, sender: &mpsc::Sender<String>) -> Result<(), Problem> {
    let send = |chunk| sender.blocking_send(chunk).map_err(|_| Problem::Stopped);
    let mut records = file.records(Pass::Send)?;
    let mut chunk = String::new();
    for _ in 0..survey.records {
        let changed = || Problem::Content("it changed while it was read; load it again".into());
        let record = records.next()?.filter(|_| records.names().len() <= survey.fields.len());
        write(
            &record.ok_or_else(changed)?,
            &survey.fields,
            file.delimiter().is_none(),
            &mut chunk,
        )?;
        if chunk.len() >= CHUNK_BYTES {
            send(std::mem::take(&mut chunk))?;
        }
    }
    send(chunk)
}

fn write(
    record: &Record,
    fields: &[Option<Field>],
    as_json: bool,
    row: &mut String,
) -> Result<(), Problem> {
    *row += if as_json { "{" } else { "" };
    let mut separator = "";
    for (index, cell) in &record.cells {
        let Some(Field { column, kind, spelling }) = &fields[*index] else { continue };
        let value = respell(cell, kind, *spelling).map_err(|reason| {
            let (value, name) = (excerpt(cell.text()), excerpt(&column.name));
            Problem::at(record.line, format!("{value} in column {name} {reason}"))
        })?;
        *row += std::mem::replace(&mut separator, ",");
        if !as_json {
            match value {
                Some(word) if *kind == Kind::Bool => *row += &word,
                Some(text) => row.extend(["\"", &text.replace('"', "\"\""), "\""]),
                None => *row += r"\N",
            }
            continue;
        }
        row.extend([&Value::from(column.name.as_str()).to_string(), ":"]);
        match (value, kind, cell) {
            (None, ..) => *row += "null",
            (Some(json), Kind::Bool, _)
            | (Some(json), Kind::Array(_) | Kind::Other, Cell::Json(_)) => *row += &json,
            (Some(text), ..) => *row += &Value::from(text).to_string(),
        }
    }
    *row += if as_json { "}\n" } else { "\n" };
    Ok(())
}
