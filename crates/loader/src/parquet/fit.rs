//! Converts a Parquet column to its table's type, and finds the values that this would change.

use ontograph_warehouse::{Setting, Statement, Warehouse};
use serde::Deserialize;

use super::comparison::{Comparison, NANOS_PER_DAY, any, nanos};
use crate::error::excerpt;
use crate::table::Column;
use crate::values::{Kind, TimeKind, bare_type, head_and_arguments};
use crate::{Options, Problem};

const COLUMNS_PER_CHECK: usize = 50;

pub struct Conversion {
    source: Column,
    pub target: Column,
}

impl Conversion {
    pub fn new(source: Column, target: Column) -> Self {
        Self { source, target }
    }

    /// What the file is read into. A date is read as a count of days, since ClickHouse's reader
    /// refuses one outside 1900 to 2299.
    pub fn raw_column(&self) -> Column {
        let Column { name, type_name, .. } = &self.source;
        match self.has_dates() {
            true => Column::new(name, type_name.replace("Date32", "Int32")),
            false => self.source.clone(),
        }
    }

    /// SQL for the value to insert, from the raw column.
    pub fn value(&self) -> String {
        convert(&self.original(), &self.source.type_name, &self.target.type_name)
    }

    fn has_dates(&self) -> bool {
        let kind = Kind::of(&self.source.type_name);
        *kind.innermost() == Kind::of("Date32")
    }

    fn original(&self) -> String {
        let name = sql::name(&self.source.name);
        if self.has_dates() { dates(&name, &Kind::of(&self.source.type_name)) } else { name }
    }

    /// SQL that is true for a row whose value would change. `None` if none can.
    fn misfit(&self, allow_rounding: bool) -> Option<String> {
        let (from, to) = (&self.source.type_name, &self.target.type_name);
        let kinds = (Kind::of(from), Kind::of(to));
        // For such a type the server itself refuses a value that does not fit.
        if kinds.1 == Kind::Other && !to.contains("Nullable") {
            return None;
        }
        let comparison = Comparison::new(allow_rounding);
        comparison.changes(&self.original(), &self.value(), &kinds.0, &kinds.1)
    }
}

pub fn settings() -> [Setting; 2] {
    ["insert_null_as_default", "precise_float_parsing"].map(|name| Setting::required(name, 1))
}

pub async fn check(
    warehouse: &Warehouse,
    raw: &str,
    conversions: &[Conversion],
    options: &Options,
) -> Result<(), Problem> {
    #[derive(Deserialize)]
    struct Misfit {
        #[serde(rename = "_misfit")]
        value: String,
    }
    let find = async |shown: String, condition: &str| {
        let find =
            format!("SELECT toString({shown}) AS _misfit FROM {raw} WHERE {condition} LIMIT 1");
        let found = warehouse.fetch::<Misfit>(Statement::new(find).settings(settings())).await?;
        Ok::<_, Problem>(found.into_iter().next())
    };
    let checks: Vec<_> = conversions
        .iter()
        .filter_map(|it| Some((it, it.misfit(options.allow_rounding)?)))
        .collect();
    for checks in checks.chunks(COLUMNS_PER_CHECK) {
        let conditions = any(checks.iter().map(|(_, condition)| condition.clone()));
        if find("1".into(), &conditions.unwrap_or_default()).await?.is_none() {
            continue;
        }
        for (conversion, condition) in checks {
            let Some(Misfit { value }) = find(conversion.original(), condition).await? else {
                continue;
            };
            let Conversion { source, target } = conversion;
            let may_round = conversion.misfit(true).as_ref() != Some(condition);
            return Err(Problem::Content(format!(
                "{} in column {} does not fit its type, {}; mend the value, or change the type{}",
                excerpt(&value),
                excerpt(&source.name),
                target.type_name,
                if may_round { "; --allow-rounding lets its last digits go" } else { "" },
            )));
        }
    }
    Ok(())
}

/// A cast would take a large count of days for seconds, or clamp it.
fn dates(days: &str, kind: &Kind) -> String {
    match kind {
        Kind::Array(element) => {
            format!("arrayMap(_og_day -> {}, {days})", dates("_og_day", element))
        }
        _ => format!("(toDate32('1970-01-01') + toInt32({days}))"),
    }
}

/// NULL stays NULL. Text that does not parse as the type becomes NULL too.
fn convert(value: &str, from: &str, to: &str) -> String {
    let (from, bare) = (bare_type(from), bare_type(to));
    let cast = |value: &str| format!("CAST({value}, {})", sql::text(format!("Nullable({bare})")));
    match (Kind::of(from), Kind::of(bare)) {
        _ if from == bare => value.into(),
        (Kind::Array(_), Kind::Array(_)) => {
            let item = convert("_og_item", head_and_arguments(from).1, head_and_arguments(bare).1);
            format!("arrayMap(_og_item -> {item}, {value})")
        }
        (_, kind) if kind.is_nested() => format!("CAST({value}, {})", sql::text(bare)),
        (_, Kind::Loose(_)) => value.into(),
        (_, Kind::Other) if !to.contains("Nullable") => value.into(),
        // Through text, since a cast makes the decimal 0.28 of the float 0.29.
        (Kind::Float(_) | Kind::Integer(_) | Kind::Decimal { .. }, Kind::Decimal { .. })
        | (Kind::Decimal { .. }, Kind::Float(_)) => cast(&format!("toString({value})")),
        // These two cases compute with days, since a cast would clamp a year outside 1900 to 2299.
        (
            Kind::Time(from @ TimeKind { precision: Some(_), .. }),
            Kind::Time(TimeKind { precision: None, .. }),
        ) => {
            let days = format!("intDiv({}, {NANOS_PER_DAY})", nanos(value, &from));
            cast(&dates(&days, &Kind::Other))
        }
        (Kind::Time(TimeKind { precision: None, .. }), Kind::Time(_))
            if bare.ends_with("'UTC')") =>
        {
            cast(&format!("fromUnixTimestamp64Milli(toInt64(toInt32({value})) * 86400000, 'UTC')"))
        }
        _ => cast(value),
    }
}
