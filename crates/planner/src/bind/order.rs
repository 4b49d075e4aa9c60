//! Orders rows of equal version as `FINAL` does: by partition, and in one partition by insert. No
//! merge changes that order.

use crate::lake::{Behind, Front, LakeTable, Merging};
use sql::{Relation, Select, TableRef, union};

/// The highest block number of the row's part, and the lowest.
pub(crate) const LAST_BLOCK: &str = "toUInt64(splitByChar('_', _part)[3])";
pub(crate) const FIRST_BLOCK: &str = "toUInt64(splitByChar('_', _part)[2])";

/// How a table's rows are read, and where each stands among them.
#[derive(Debug, Clone)]
pub(crate) struct RowOrder {
    pub relation: Relation,
    /// Behind a front, it starts with the row's table or shard.
    pub partition: String,
    /// A number that stays within the blocks of the row's part, however that is merged.
    pub block: &'static str,
    /// Within its partition.
    pub arrival: &'static str,
}

impl RowOrder {
    /// For a relation that does not say in which order its rows came.
    pub fn unknown(relation: Relation) -> Self {
        Self { relation, partition: "''".into(), block: "toUInt64(0)", arrival: arrival(false) }
    }

    pub fn of(database: &str, name: &str, table: &LakeTable) -> Self {
        let relation = sql::table(database, name);
        let fronts = match &table.behind {
            Behind::Alike(_, fronts) => fronts.as_slice(),
            _ => &[],
        };
        let is_buffer = |front: &Front| matches!(front, Front::Buffer(_));
        match (table.storing_table().merging(), fronts) {
            (Merging::Unknown, _) => Self::unknown(relation.into()),
            (Merging::Combines, _) => Self::unknown(Relation::merged(relation)),
            (_, [Front::Buffer(destination)]) => {
                Self::by_parts(buffered(relation, name, destination, table), &[])
            }
            _ if fronts.iter().any(is_buffer) => Self::unknown(relation.into()),
            _ => Self::by_parts(relation.into(), fronts),
        }
    }

    /// For one shard's part of a `Distributed` table. It cannot order the rows of two shards.
    pub fn within_shard(relation: Relation) -> Self {
        Self::by_parts(relation, &[])
    }

    fn by_parts(relation: Relation, fronts: &[Front]) -> Self {
        let places = [(Front::Distributed, "toString(_shard_num)"), (Front::Merge, "_table")];
        let places = places.iter().filter(|(front, _)| fronts.contains(front));
        let partition = match sql::list(places.map(|(_, place)| format!("{place}, ' '"))).as_str() {
            "" => "_partition_id".to_owned(),
            places => format!("concat({places}, _partition_id)"),
        };
        Self { relation, partition, block: FIRST_BLOCK, arrival: arrival(true) }
    }
}

/// The tables behind a `Distributed` one.
#[derive(Debug, Clone)]
pub(crate) struct Spread {
    pub cluster: String,
    /// What each shard has, under the name by which an author knows it.
    pub part: Relation,
}

impl Spread {
    /// `None` unless each shard's table shows the same columns as this one, with nothing in between.
    pub fn of(name: &str, table: &LakeTable) -> Option<Self> {
        let Behind::Alike(stored, fronts) = &table.behind else { return None };
        let is_direct = *fronts == [Front::Distributed] && stored.has_parts();
        match table.unquoted_arguments().as_slice() {
            [cluster, database, part, ..]
                if is_direct && table.aliases.is_empty() && !database.is_empty() =>
            {
                let part = Relation::from(sql::table(database, part)).aliased(sql::name(name));
                Some(Self { cluster: cluster.clone(), part })
            }
            _ => None,
        }
    }
}

pub(crate) fn arrival(has_parts: bool) -> &'static str {
    match has_parts {
        true => "(toUInt64(splitByChar('_', _part)[3]), _part_offset)",
        false => "(toUInt64(0), toUInt64(0))",
    }
}

/// A `Buffer` table shows no parts. So its destination is read directly, and the rows that are still
/// in memory count as the newest.
fn buffered(buffer: TableRef, name: &str, destination: &TableRef, table: &LakeTable) -> Relation {
    let cast = |rows: Select, (column, data_type)| {
        rows.named(sql::cast(sql::name(column), data_type), sql::name(column))
    };
    let flushed = (table.columns.iter().fold(Select::from(destination), cast))
        .named("toString(_partition_id)", "_partition_id")
        .named("toString(_part)", "_part")
        .item("_part_offset");
    let waiting = Select::from(buffer)
        .items(table.columns.keys().map(sql::name))
        .items(["'~'", "'~_0_0_0'", "rowNumberInBlock()"])
        .filter(format!("_table = {}", sql::text(name)));
    Relation::from(union([flushed, waiting])).aliased(sql::name(name))
}
