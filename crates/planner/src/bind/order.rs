//! Orders rows of equal version as `FINAL` does: by partition, and in one partition by insert. No
//! merge changes that order.

use crate::lake::{Behind, Front, LakeTable, Merging};
use sql::{Select, union};

/// The highest block number of the row's part, and the lowest.
pub(crate) const LAST_BLOCK: &str = "toUInt64(splitByChar('_', _part)[3])";
pub(crate) const FIRST_BLOCK: &str = "toUInt64(splitByChar('_', _part)[2])";

/// How a table's rows are read, and where each stands among them.
#[derive(Debug, Clone)]
pub(crate) struct Order {
    /// What follows `FROM`.
    pub relation: String,
    /// Behind a front, it starts with the row's table or shard.
    pub partition: String,
    /// A number that stays within the blocks of the row's part, however that is merged.
    pub block: &'static str,
    /// Within its partition.
    pub arrival: &'static str,
}

impl Order {
    /// For a relation that does not say in which order its rows came.
    pub fn unknown(relation: String) -> Self {
        Self { relation, partition: "''".into(), block: "toUInt64(0)", arrival: arrival(false) }
    }

    pub fn of(database: &str, name: &str, table: &LakeTable) -> Self {
        let relation = sql::table(database, name);
        let fronts = match &table.behind {
            Behind::Alike(_, fronts) => fronts.as_slice(),
            _ => &[],
        };
        let is_buffer = |front: &Front| matches!(front, Front::Buffer(_));
        match (table.keeper().merging(), fronts) {
            (Merging::Unknown, _) => Self::unknown(relation.to_string()),
            (Merging::Combines, _) => Self::unknown(format!("{relation} FINAL")),
            (_, [Front::Buffer(destination)]) => {
                Self::by_parts(buffered(&relation, name, destination, table), &[])
            }
            _ if fronts.iter().any(is_buffer) => Self::unknown(relation.to_string()),
            _ => Self::by_parts(relation.to_string(), fronts),
        }
    }

    fn by_parts(relation: String, fronts: &[Front]) -> Self {
        let places = [(Front::Distributed, "toString(_shard_num)"), (Front::Merge, "_table")];
        let places = places.iter().filter(|(front, _)| fronts.contains(front));
        let partition = match sql::list(places.map(|(_, place)| format!("{place}, ' '"))).as_str() {
            "" => "_partition_id".to_owned(),
            places => format!("concat({places}, _partition_id)"),
        };
        Self { relation, partition, block: FIRST_BLOCK, arrival: arrival(true) }
    }
}

pub(crate) fn arrival(has_parts: bool) -> &'static str {
    match has_parts {
        true => "(toUInt64(splitByChar('_', _part)[3]), _part_offset)",
        false => "(toUInt64(0), toUInt64(0))",
    }
}

/// A `Buffer` table shows no parts. So its destination is read directly, and the rows that are still
/// in memory stand after all of that.
fn buffered(buffer: &str, name: &str, destination: &str, table: &LakeTable) -> String {
    let columns = || table.columns.keys().map(sql::name);
    let cast = table.columns.iter().map(|(column, data_type)| {
        format!("CAST({0}, {1}) AS {0}", sql::name(column), sql::text(data_type.to_string()))
    });
    let flushed = Select::from(destination).items(cast);
    let waiting = Select::from(buffer).items(columns());
    let rows = union([
        flushed
            .items(["toString(_partition_id) AS _partition_id", "toString(_part) AS _part"])
            .item("_part_offset"),
        (waiting.items(["'~'", "'~_0_0_0'", "rowNumberInBlock()"]))
            .filter(format!("_table = {}", sql::text(name))),
    ]);
    format!("{} AS {}", sql::nested(rows), sql::name(name))
}
