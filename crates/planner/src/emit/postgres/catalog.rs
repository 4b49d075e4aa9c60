//! Reads PostgreSQL's own tables, which describe the user's.

use sql::{Select, table};

use super::{Object, READER_PREFIX};

pub(super) const SCHEMA: &str = "pg_catalog";

/// One of those tables, as far as we read it.
#[derive(Debug, Clone, Copy)]
pub struct SystemTable {
    name: &'static str,
    columns: &'static [(&'static str, &'static str)],
    /// PostgreSQL's own objects have numbers below 16384.
    filter: Option<&'static str>,
}

const OID: &str = "UInt32";
const TEXT: &str = "String";
const FLAG: &str = "Bool";

pub const SETTINGS: SystemTable = SystemTable {
    name: "pg_settings",
    columns: &[("name", TEXT), ("setting", TEXT)],
    filter: Some("name IN ('DateStyle', 'client_encoding')"),
};

pub const SCHEMAS: SystemTable =
    SystemTable { name: "pg_namespace", columns: &[("oid", OID), ("nspname", TEXT)], filter: None };

/// Tables, partitioned tables, views, materialized views and foreign tables.
pub const RELATIONS: SystemTable = SystemTable {
    name: "pg_class",
    columns: &[
        ("oid", OID),
        ("relname", TEXT),
        ("relnamespace", OID),
        ("relkind", TEXT),
        ("relispartition", FLAG),
        ("relowner", OID),
        ("relrowsecurity", FLAG),
        ("relforcerowsecurity", FLAG),
    ],
    filter: Some("oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f')"),
};

pub const COLUMNS: SystemTable = SystemTable {
    name: "pg_attribute",
    columns: &[
        ("attrelid", OID),
        ("attnum", "Int16"),
        ("attname", TEXT),
        ("atttypid", OID),
        ("atttypmod", "Int32"),
        ("attnotnull", FLAG),
        ("attisdropped", FLAG),
        ("attacl", "Nullable(String)"),
    ],
    filter: Some("attrelid >= 16384 AND attnum > 0"),
};

/// Those on which the user has any right. It lacks materialized views.
pub const GRANTED_COLUMNS: SystemTable = SystemTable {
    name: "columns",
    columns: &[("table_schema", TEXT), ("table_name", TEXT), ("column_name", TEXT)],
    filter: Some("table_schema NOT IN ('pg_catalog', 'information_schema')"),
};

pub const TYPES: SystemTable = SystemTable {
    name: "pg_type",
    columns: &[
        ("oid", OID),
        ("typname", TEXT),
        ("typtype", TEXT),
        ("typbasetype", OID),
        ("typtypmod", "Int32"),
        ("typarray", OID),
        ("typdelim", TEXT),
    ],
    filter: None,
};

pub const LABELS: SystemTable = SystemTable {
    name: "pg_enum",
    columns: &[("enumtypid", OID), ("enumsortorder", "Float64"), ("enumlabel", TEXT)],
    filter: None,
};

/// A primary key and a unique constraint each have an index too.
pub const INDEXES: SystemTable = SystemTable {
    name: "pg_index",
    columns: &[
        ("indrelid", OID),
        ("indkey", TEXT),
        ("indnkeyatts", "Int16"),
        ("indisprimary", FLAG),
        ("indisunique", FLAG),
        ("indisvalid", FLAG),
        ("indpred", "Nullable(String)"),
    ],
    filter: Some("indrelid >= 16384"),
};

pub const FOREIGN_KEYS: SystemTable = SystemTable {
    name: "pg_constraint",
    columns: &[
        ("conname", TEXT),
        ("contype", TEXT),
        ("conrelid", OID),
        ("conkey", "Array(Int16)"),
        ("confrelid", OID),
        ("confkey", "Array(Int16)"),
        ("conparentid", OID),
    ],
    filter: Some("contype = 'f' AND conparentid = 0"),
};

/// Those on relations and their columns.
pub const COMMENTS: SystemTable = SystemTable {
    name: "pg_description",
    columns: &[("objoid", OID), ("classoid", OID), ("objsubid", "Int32"), ("description", TEXT)],
    filter: Some("classoid = 1259 AND objoid >= 16384"),
};

pub const ROLES: SystemTable = SystemTable {
    name: "pg_roles",
    columns: &[("oid", OID), ("rolname", TEXT), ("rolsuper", FLAG), ("rolbypassrls", FLAG)],
    filter: None,
};

/// Those whose rights the user has, its own included.
pub const HELD_ROLES: SystemTable =
    SystemTable { name: "enabled_roles", columns: &[("role_name", TEXT)], filter: None };

pub const ALL: [SystemTable; 12] = [
    SETTINGS,
    SCHEMAS,
    RELATIONS,
    COLUMNS,
    GRANTED_COLUMNS,
    TYPES,
    LABELS,
    INDEXES,
    FOREIGN_KEYS,
    COMMENTS,
    ROLES,
    HELD_ROLES,
];

impl SystemTable {
    pub fn reader(&self) -> Object {
        let columns = self.columns.iter().map(|(name, data_type)| format!("{name} {data_type}"));
        let schema = if self.name.starts_with("pg_") { SCHEMA } else { "information_schema" };
        Object::reader(format!("{READER_PREFIX}{}", self.name), schema, self.name, columns)
    }

    pub fn rows(&self, lake: &str) -> Select {
        Select::from(table(lake, self.reader().name)).item("*").filters(self.filter)
    }
}
