//! `ontograph sql`

use std::time::{SystemTime, UNIX_EPOCH};

use ontograph_indexer::Tenant;
use ontograph_warehouse::{Download, Error, Rows, Statement, Warehouse};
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

/// Any other statement works while the PostgreSQL behind the lake is down, and without its password.
fn names_the_lake(statement: &str, lake: &str) -> bool {
    sql::lexer::code(statement).any(|it| it.name().is_some_and(|name| name == lake))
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
    let warehouse = context.warehouse_for(tenant.clone()).await?;
    if tenant.is_none()
        && names_the_lake(statement.sql(), context.lake())
        && let Some(postgres) = context.settings.postgres()?
    {
        ontograph_indexer::attach_postgres(warehouse.clone(), context.databases(), postgres)
            .await?;
    }
    let graph = context.graph();
    // Before the first `index` there is no graph, but the lake can be queried by its full names.
    let has_graph = exists(&warehouse, graph).await?;
    let statement = if has_graph { statement.database(graph) } else { statement };
    // A tenant's reader may not use KILL QUERY, so closing the connection must end the statement.
    let statement = match tenant {
        Some(_) => statement.tuning("cancel_http_readonly_queries_on_client_close", 1),
        None => statement,
    };

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let id = format!("ontograph-sql-{}-{}", std::process::id(), now.as_nanos());
    let is_formatted = names_a_format(statement.sql());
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
            started if is_formatted => print_bytes(started?).await,
            started => print_rows(Rows::new(started?), format).await,
        }
    };
    let outcome = tokio::select! {
        outcome = printing => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
    };
    if let Err(Failure::Interrupted | Failure::OutputClosed) = outcome {
        // The server would keep running the statement. Kill it as the user, since on the embedded
        // engine a tenant has a login of its own, which may not.
        let owner = context.warehouse().await?;
        let kill = Statement::new(format!("KILL QUERY WHERE query_id = {}", sql::text(&id)));
        let kill = owner.execute(kill.under_users_profile());
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), kill).await;
    }
    outcome
}

/// Uses `EXISTS`, since the user's profile could change the result of a `SELECT`.
async fn exists(warehouse: &Warehouse, database: &str) -> Result<bool, Error> {
    let ask = Statement::new(format!("EXISTS DATABASE {}", sql::name(database)));
    match warehouse.fetch::<serde_json::Value>(ask.under_users_profile()).await {
        Err(error) if error.code() == Some(ACCESS_DENIED) => Ok(false),
        rows => Ok(rows?.iter().any(|row| row["result"] == 1)),
    }
}

async fn start(warehouse: &Warehouse, statement: Statement) -> Result<Download, Error> {
    // As tunings, which are left out for a read-only user.
    let statement = statement
        .tuning("output_format_json_quote_64bit_integers", 0)
        .tuning("output_format_json_quote_denormals", 1)
        .tuning("output_format_json_escape_forward_slashes", 0);
    warehouse.stream(statement, WIRE_FORMAT).await?.started().await
}

async fn print_bytes(mut download: Download) -> Result<(), Failure> {
    while let Some(chunk) = download.next().await? {
        output::bytes(&chunk)?;
    }
    Ok(())
}

async fn print_rows(mut rows: Rows, format: Format) -> Result<(), Failure> {
    let explain = |error| match error {
        Error::UnexpectedRows { .. } => {
            Failure::Error("the result ends in the middle of a row".into())
        }
        error => error.into(),
    };
    let mut writer = None;
    while let Some(lines) = rows.next_lines().await.map_err(explain)? {
        // Totals come after an empty line.
        for line in String::from_utf8_lossy(&lines).lines().filter(|line| !line.is_empty()) {
            let Ok(cells) = parse(line) else {
                rows.skip_rest().await?;
                return Err(Failure::Usage(
                    "replace the query's FORMAT clause with --format".into(),
                ));
            };
            match &mut writer {
                None => writer = Some(RowWriter::new(format, serde_json::from_str(line)?)),
                Some(writer) => writer.write(cells)?,
            }
        }
        writer.as_mut().map_or(Ok(()), RowWriter::flush)?;
    }
    writer.map_or(Ok(()), RowWriter::finish)
}

fn parse(line: &str) -> serde_json::Result<Vec<Cell>> {
    serde_json::from_str::<Vec<&RawValue>>(line)?.into_iter().map(Cell::from_json).collect()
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
