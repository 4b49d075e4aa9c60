//! Which rows of a lake table to read.

use std::collections::BTreeMap;
use std::fmt::Display;

use sql::{Relation, Select};

use crate::bind::{FIRST_BLOCK, LAST_BLOCK, Reading};

/// The parts that hold some blocks. The query itself tests each part's name, so a merge that
/// happens meanwhile cannot hide a row.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Blocks {
    /// The lowest block that is wanted, by partition id. The empty id stands for all partitions.
    pub floors: BTreeMap<String, u64>,
    /// Parts that start above this block are left for a later run.
    pub ceiling: u64,
}

impl Blocks {
    pub(crate) fn conditions(&self) -> [String; 2] {
        let floor = match self.floors.get("").or(self.floors.get("all")) {
            Some(floor) => floor.to_string(),
            None => {
                let partitions = sql::list(self.floors.keys().map(sql::text));
                let floors = sql::list(self.floors.values().map(|it| format!("toUInt64({it})")));
                format!("transform(_partition_id, [{partitions}], [{floors}], {})", u64::MAX)
            }
        };
        [format!("{LAST_BLOCK} >= {floor}"), format!("{FIRST_BLOCK} <= {}", self.ceiling)]
    }
}

/// Ranges of block numbers, each after its partition's id and with both ends included.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spans(pub Vec<(String, u64, u64)>);

impl Spans {
    /// Whether the ledger says that a row was read there.
    pub(crate) fn hold_ledger_row(&self) -> String {
        self.any(|partition, first, last| {
            format!("_og_partition = {partition} AND _og_block BETWEEN {first} AND {last}")
        })
    }

    /// Whether a lake row's part reaches into one.
    fn hold_lake_row(&self) -> String {
        self.any(|partition, first, last| {
            format!("_partition_id = {partition} AND {LAST_BLOCK} >= {first} AND {FIRST_BLOCK} <= {last}")
        })
    }

    fn any(&self, test: impl Fn(String, u64, u64) -> String) -> String {
        let tests = self.0.iter().map(|(id, first, last)| test(sql::text(id), *first, *last));
        let any = tests.reduce(|all, next| format!("{all} OR {next}"));
        format!("({})", any.unwrap_or("false".into()))
    }
}

/// A range of a table's first sorting column. Its ends are the hex of a value's text.
#[derive(Debug, Clone, Default)]
pub struct KeyRange {
    /// How many ranges come before it.
    pub number: usize,
    from: Option<String>,
    before: Option<String>,
}

impl KeyRange {
    /// One of the ranges into which `bounds` cut a table.
    pub fn among(bounds: &[String], number: usize) -> Self {
        let from = number.checked_sub(1).and_then(|before| bounds.get(before)).cloned();
        Self { number, from, before: bounds.get(number).cloned() }
    }

    /// Each `bound` at which to cut a table into ranges of about this many rows.
    pub(crate) fn bounds(table: impl Into<Relation>, column: &str, rows: u64) -> Select {
        let stride = (rows / 256).max(1);
        let sample = Select::from(table).named(column, "_og_cut");
        let sample = sample.filter(format!("_part_offset % {stride} = 0"));
        let every = (rows / stride).max(1);
        let picked = Select::from(sample).item("_og_cut").qualify(format!(
            "(row_number() OVER (ORDER BY _og_cut) AS _og_row) > 1 AND (_og_row - 1) % {every} = 0"
        ));
        let bounds = Select::from(picked).named("hex(toString(_og_cut))", "bound");
        bounds.group_by(["_og_cut"]).order_by(["_og_cut"])
    }

    pub(crate) fn conditions(&self, column: &str, data_type: impl Display) -> Vec<String> {
        let ends = [(&self.from, ">="), (&self.before, "<")].into_iter();
        let test = |(end, comparison): (&Option<String>, _)| {
            Some(format!("{column} {comparison} {}", Self::value(end.as_ref()?, &data_type)))
        };
        ends.filter_map(test).collect()
    }

    /// The number of the range that a row is in.
    pub(crate) fn number_of(bounds: &[String], column: &str, data_type: impl Display) -> String {
        let passed = bounds.iter().map(|it| format!("{column} >= {}", Self::value(it, &data_type)));
        format!("toUInt64(arraySum([{}]))", sql::list(passed))
    }

    fn value(bound: &str, data_type: impl Display) -> String {
        sql::cast(format!("unhex({})", sql::text(bound)), data_type)
    }
}

/// The default is every row.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub blocks: Option<Blocks>,
    pub spans: Option<Spans>,
    /// Ranges of the watermark, with both ends included.
    pub watermarks: Option<Vec<(i128, i128)>>,
}

impl Selection {
    pub(crate) fn conditions(&self, reading: &Reading) -> Vec<String> {
        let mut conditions: Vec<_> = self.blocks.iter().flat_map(Blocks::conditions).collect();
        conditions.extend(self.spans.as_ref().map(Spans::hold_lake_row));
        if let (Some(ranges), Some((watermark, _))) = (&self.watermarks, &reading.watermark) {
            // One copy of the expression for each range would outgrow the limit on a query's size.
            let ends =
                |end: fn(&(i128, i128)) -> i128| sql::list(ranges.iter().map(end).map(sql::int128));
            conditions.push(match ranges.as_slice() {
                [] => "false".to_owned(),
                [(from, to)] => {
                    format!("{watermark} BETWEEN {} AND {}", sql::int128(*from), sql::int128(*to))
                }
                _ => format!(
                    "arrayExists((_og_from, _og_to) -> {watermark} BETWEEN _og_from AND _og_to, [{}], [{}])",
                    ends(|range| range.0),
                    ends(|range| range.1),
                ),
            });
        }
        conditions
    }
}
