//! `ontograph sql`

use std::time::{SystemTime, UNIX_EPOCH};

use ontograph_indexer::Tenant;
use ontograph_warehouse::{Download, Error, Statement, Warehouse};
use serde_json::value::RawValue;

use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Format, RowWriter};

/// A line of names, then a JSON array for each row.
const WIRE_FORMAT: &str = "JSONCompactEachRowWithNames";
const UNKNOWN_TABLE: u32 = 60;
const ACCESS_DENIED: u32 = 497;

#[derive(clap::Args)]
pub struct Arguments {
    /// One statement, or `-` to read it from standard input
    query: String,
    /// Read as this tenant, and see only its rows
    #[arg(long, value_name = "ID")]
    tenant: Option<Tenant>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let query = match arguments.query.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())?,
        _ => arguments.query,
    };
    if query.trim().is_empty() {
        return Err(Failure::Usage("the query is empty".into()));
    }
    print_for(
        arguments.tenant,
        Statement::new(query).under_users_profile(),
        arguments.format,
        context,
    )
    .await
}

/// Runs a statement on the graph database, and prints its rows as they arrive.
pub async fn print(statement: Statement, format: Format, context: &Context) -> Result<(), Failure> {
    print_for(None, statement, format, context).await
}

/// The same, as a tenant if there is one.
pub async fn print_for(
    tenant: Option<Tenant>,
    statement: Statement,
    format: Format,
    context: &Context,
) -> Result<(), Failure> {
    let warehouse = context.warehouse_for(tenant).await?;
    let graph = context.graph();
    // Before the first `index` there is no graph, but the lake can be queried by its full names.
    let has_graph = exists(&warehouse, graph).await?;
    let statement = if has_graph { statement.database(graph) } else { statement };
    // A reader on a server may not use KILL QUERY.
    let statement = match tenant {
        Some(_) => statement.tuning("cancel_http_readonly_queries_on_client_close", 1),
        None => statement,
    };

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let id = format!("ontograph-sql-{}-{}", std::process::id(), now.as_nanos());
    let printing = async {
        match start(&warehouse, statement.id(&id)).await {
            Err(error) if error.code() == Some(UNKNOWN_TABLE) && !has_graph => Err(Failure::Error(
                format!("{error}; there is no graph in `{graph}` yet, so run `ontograph index`"),
            )),
            Err(error) if error.code() == Some(ACCESS_DENIED) && tenant.is_some() => {
                Err(Failure::Error(format!(
                    "{error}; a tenant can only read the graph's views, without their `admin_only` \
                     properties, so where a view has one, name the columns or write `* EXCEPT (name)`"
                )))
            }
            started => relay(started?, format).await,
        }
    };
    let outcome = tokio::select! {
        outcome = printing => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
    };
    if let Err(Failure::Interrupted | Failure::OutputClosed) = outcome {
        // A statement outlives the client that sent it.
        // On the engine a tenant has a login of its own, which may not look for statements.
        let owner = context.warehouse().await?;
        let kill = Statement::new(format!("KILL QUERY WHERE query_id = {}", sql::text(&id)));
        let kill = owner.execute(kill.under_users_profile());
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), kill).await;
    }
    outcome
}

/// It is no `SELECT`, which the user's profile could spoil.
async fn exists(warehouse: &Warehouse, database: &str) -> Result<bool, Error> {
    let ask = Statement::new(format!("EXISTS DATABASE {}", sql::name(database)));
    match warehouse.fetch::<serde_json::Value>(ask.under_users_profile()).await {
        Err(error) if error.code() == Some(ACCESS_DENIED) => Ok(false),
        rows => Ok(rows?.iter().any(|row| row["result"] == 1)),
    }
}

struct Answer {
    download: Download,
    pending: Vec<u8>,
    /// The statement has a `FORMAT` clause of its own.
    is_formatted: bool,
}

async fn start(warehouse: &Warehouse, statement: Statement) -> Result<Answer, Error> {
    let is_formatted = names_a_format(statement.sql());
    // A read-only user may change no setting.
    let statement = statement
        .tuning("output_format_json_quote_64bit_integers", 0)
        .tuning("output_format_json_quote_denormals", 1)
        .tuning("output_format_json_escape_forward_slashes", 0);
    let mut download = warehouse.stream(statement, WIRE_FORMAT).await?;
    let pending = download.next().await?.unwrap_or_default().into();
    Ok(Answer { download, pending, is_formatted })
}

async fn relay(answer: Answer, format: Format) -> Result<(), Failure> {
    let Answer { mut download, mut pending, is_formatted } = answer;
    let mut writer = None;
    loop {
        if is_formatted {
            output::bytes(&std::mem::take(&mut pending))?;
        }
        let whole = pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        // Totals come after an empty line.
        for line in String::from_utf8_lossy(&pending[..whole]).lines().filter(|l| !l.is_empty()) {
            let Ok(cells) = parse(line) else { return Err(explain(download).await) };
            match &mut writer {
                None => writer = Some(RowWriter::new(format, serde_json::from_str(line)?)),
                Some(writer) => writer.write(cells)?,
            }
        }
        pending.drain(..whole);
        writer.as_mut().map_or(Ok(()), RowWriter::flush)?;
        match download.next().await? {
            Some(chunk) => pending.extend_from_slice(&chunk),
            None if pending.is_empty() => return writer.map_or(Ok(()), RowWriter::finish),
            None => return Err(Failure::Error("the result ends in the middle of a row".into())),
        }
    }
}

fn parse(line: &str) -> serde_json::Result<Vec<Cell>> {
    serde_json::from_str::<Vec<&RawValue>>(line)?.into_iter().map(Cell::from_json).collect()
}

/// A line that is no row is most likely the start of a late exception.
async fn explain(mut download: Download) -> Failure {
    loop {
        match download.next().await {
            Ok(Some(_)) => {}
            Ok(None) => {
                return Failure::Usage("replace the query's FORMAT clause with --format".into());
            }
            Err(error) => return error.into(),
        }
    }
}

/// Whether the query ends in `FORMAT Name`, and not in something like `ORDER BY format DESC`.
fn names_a_format(query: &str) -> bool {
    let mut words = query.trim_end().trim_end_matches(';').split_whitespace().rev();
    let (Some(name), Some(keyword), Some(before)) = (words.next(), words.next(), words.next())
    else {
        return false;
    };
    keyword.eq_ignore_ascii_case("format")
        && name.chars().all(|character| character.is_ascii_alphanumeric())
        && !before.ends_with(',')
        && !["by", "select", "from"].iter().any(|word| before.eq_ignore_ascii_case(word))
}
