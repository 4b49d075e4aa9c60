//! The first reading of a data file: which columns it fills, and how their values are spelled.

use super::cell::Cell;
use super::table::{self, Column, Table};
use super::text::{DataFile, Pass, Record};
use super::values::{Choice, Context, Evidence, Kind, Profile, Readings, Spelling};
use super::{Options, Problem, error::excerpt};

const TOTAL_LABELS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];

pub struct FileSchema {
    /// One for each of the file's columns, or `None` for a column that is not loaded.
    pub fields: Vec<Option<Field>>,
    /// How many records to load. A last row of totals is not counted.
    pub records: u64,
}

pub struct Field {
    pub column: Column,
    pub kind: Kind,
    pub spelling: Spelling,
}

#[derive(Default)]
struct ColumnStatistics {
    profile: Profile,
    /// The sum of the values read with a decimal point, and with a decimal comma.
    sums: [f64; 2],
}

impl FileSchema {
    pub fn detect(
        file: &DataFile,
        table: Option<&Table>,
        options: &Options,
    ) -> Result<Self, Problem> {
        let mut reader = file.records(Pass::Check)?;
        let (mut statistics, mut targets, mut records) =
            (Vec::<ColumnStatistics>::new(), Vec::new(), 0);
        let (mut quotes_all, mut has_empty_text) = (file.delimiter().is_some(), false);
        let mut next = reader.next()?;
        loop {
            for name in &reader.names()[targets.len()..] {
                let is_json = file.delimiter().is_none();
                let target = match table.filter(|_| !name.is_empty()) {
                    None => None,
                    Some(table) => table.resolve(name, options).map_err(|reason| match &next {
                        Some(record) if is_json => Problem::at(record.line, reason),
                        _ => Problem::Content(reason),
                    })?,
                };
                targets.push(target);
                statistics.push(ColumnStatistics::default());
            }
            let Some(record) = next else { break };
            next = reader.next()?;
            if next.is_none()
                && records > 1
                && file.delimiter().is_some()
                && is_totals(&record, &statistics)
            {
                file.warn(format_args!(
                    "line {} adds up the rows above it, and is skipped",
                    record.line
                ));
                break;
            }
            records += 1;
            for (index, cell) in &record.cells {
                quotes_all &= matches!(cell, Cell::Quoted(_));
                has_empty_text |= cell.text().is_empty() && !matches!(cell, Cell::Null);
                let is_text = targets[*index]
                    .as_ref()
                    .is_some_and(|c: &Column| c.type_name.contains("String"));
                if !is_text {
                    statistics[*index].add(cell, record.line, file.delimiter());
                }
            }
        }

        if quotes_all && has_empty_text {
            file.warn("every field is in quotes, so in a column of text an empty one is not NULL");
        }

        let profiles: Vec<_> = statistics.into_iter().map(|column| column.profile).collect();
        for (position, (name, profile)) in (1..).zip(reader.names().iter().zip(&profiles)) {
            if let Some(line) =
                profile.first_line.filter(|_| name.is_empty() && !options.ignore_unknown_columns)
            {
                let reason = format!(
                    "column {position} has a value but no name; name it, check --header-line, or \
                     leave it out with --ignore-unknown-columns"
                );
                return Err(Problem::at(line, reason));
            }
        }
        if table.is_none() {
            targets = infer(file, reader.names(), &profiles, options);
        }
        if reader.names().is_empty() {
            // JSON has no header, so this is how a table without rows is exported.
            return match table.is_some() && !options.replace && records == 0 {
                true => Ok(Self { fields: Vec::new(), records }),
                false => {
                    Err(Problem::Content("it is empty; export it again, or leave it out".into()))
                }
            };
        }
        table::check_distinct(targets.iter().flatten())?;
        Ok(Self {
            fields: choose_spellings(targets, &profiles, file.delimiter(), options),
            records,
        })
    }
}

impl ColumnStatistics {
    fn add(&mut self, cell: &Cell, line: u64, delimiter: Option<char>) {
        self.profile.add(cell, line, delimiter);
        if delimiter.is_some() {
            let values = values(cell);
            self.sums = [0, 1].map(|index| self.sums[index] + values[index].unwrap_or(0.0));
        }
    }
}

fn values(cell: &Cell) -> [Option<f64>; 2] {
    if let Ok(integer) = cell.text().parse::<i64>() {
        return [Some(integer as f64); 2];
    }
    [Choice::First, Choice::Second].map(|choice| {
        let number = Readings::of_number(cell.text().trim()).choose(Some(choice)).ok()?;
        number.to_string().parse().ok()
    })
}

/// A label alone is not enough, since a company may be called Total.
fn is_totals(record: &Record, statistics: &[ColumnStatistics]) -> bool {
    let mut filled = record.cells.iter().filter(|(_, cell)| !cell.is_blank()).peekable();
    let label = filled.next().map(|(_, cell)| cell.text().trim_matches([' ', ':']).to_lowercase());
    let adds_up = |(index, cell): &(usize, Cell)| {
        let mut pairs = values(cell).into_iter().zip(statistics[*index].sums);
        pairs.any(|(value, sum)| {
            sum != 0.0 && value.is_some_and(|value| (value - sum).abs() < 0.006)
        })
    };
    label.is_some_and(|label| TOTAL_LABELS.contains(&label.as_str()))
        && filled.peek().is_some()
        && filled.all(adds_up)
}

fn infer(
    file: &DataFile,
    names: &[String],
    profiles: &[Profile],
    options: &Options,
) -> Vec<Option<Column>> {
    let context = Context {
        quotes_mean_text: file.delimiter().is_none() || profiles.iter().any(Profile::has_unquoted),
        doubts_commas: file.delimiter() != Some(';') && options.decimal.is_none(),
    };
    let column = |(name, profile): (&String, &Profile)| {
        if name.is_empty() {
            return None;
        }
        if let Some(reason) = profile.why_text(context) {
            file.warn(format_args!("column {} becomes text, since {reason}", excerpt(name)));
        }
        if profile.may_be_serial_dates(context) && suggests_dates(name) {
            file.warn(format_args!(
                "column {} becomes numbers; if they are a spreadsheet's serial dates, write them like 2024-01-31",
                excerpt(name)
            ));
        }
        Some(Column::new(name, profile.type_name(context)))
    };
    names.iter().zip(profiles).map(column).collect()
}

fn suggests_dates(name: &str) -> bool {
    let name = name.to_lowercase();
    let last_word = name.rsplit(['_', ' ']).next().unwrap_or_default();
    name.contains("date") || ["at", "on", "day", "timestamp"].contains(&last_word)
}

/// Chooses each column's decimal mark and date order: by an option, else by the column's own
/// values, else by those of the other columns.
pub fn choose_spellings(
    targets: Vec<Option<Column>>,
    profiles: &[Profile],
    delimiter: Option<char>,
    options: &Options,
) -> Vec<Option<Field>> {
    let mut fields: Vec<_> = targets
        .into_iter()
        .map(|target| {
            target.map(|column| Field {
                kind: Kind::of(&column.type_name),
                column,
                spelling: Spelling {
                    allow_rounding: options.allow_rounding,
                    ..Spelling::default()
                },
            })
        })
        .collect();
    let (mut decimals, mut dates) = (Evidence::default(), Evidence::default());
    for (field, profile) in fields.iter().zip(profiles) {
        match field.as_ref().map(|field| &field.kind) {
            Some(Kind::Integer(_) | Kind::Float(_) | Kind::Decimal { .. }) => {
                decimals = decimals.join(profile.decimal)
            }
            Some(Kind::Time(_)) => dates = dates.join(profile.date_order),
            _ => {}
        }
    }
    for (field, profile) in fields.iter_mut().zip(profiles) {
        let Some(Field { spelling, kind, .. }) = field else { continue };
        // `1.234` may mean 1234 only in a file with semicolons, or in a column of integers.
        let point_is_plain =
            delimiter != Some(';') && !matches!(kind.innermost(), Kind::Integer(_));
        let usual = (point_is_plain && !profile.has_comma()).then_some(Choice::First);
        spelling.decimal =
            options.decimal.map(Choice::from).or(profile.decimal.verdict(decimals)).or(usual);
        spelling.date_order =
            options.date_order.map(Choice::from).or(profile.date_order.verdict(dates));
    }
    fields
}
