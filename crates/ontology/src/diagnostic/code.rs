//! The stable names of the kinds of mistake.

use std::fmt;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    UnreadableFile = "unreadable-file",
    UnlistedFile = "unlisted-file",
    EmptyOntology = "empty-ontology",
    InvalidVersion = "invalid-version",
    InvalidEncoding = "invalid-encoding",
    InvalidYaml = "invalid-yaml",
    OverLimit = "over-limit",
    UnknownKey = "unknown-key",
    RepeatedKey = "repeated-key",
    MissingKey = "missing-key",
    ConflictingKeys = "conflicting-keys",
    UnusedKey = "unused-key",
    InvalidValue = "invalid-value",
    InvalidSql = "invalid-sql",
    Unsupported = "unsupported",
    UnknownType = "unknown-type",
    UnknownNode = "unknown-node",
    UnknownColumn = "unknown-column",
    UnknownParameter = "unknown-parameter",
    SimilarRelationship = "similar-relationship",
    UnusedRelationship = "unused-relationship",
    ReservedName = "reserved-name",
    NameClash = "name-clash",
    KeyMismatch = "key-mismatch",
    StorageMismatch = "storage-mismatch",
    WholeQuery = "whole-query",
    HashedId = "hashed-id",
    OutsideVariants = "outside-variants",
    UnfilledVariant = "unfilled-variant",
    // The rest are found by comparing the ontology with the lake.
    MissingTable = "missing-table",
    MissingColumn = "missing-column",
    WrongType = "wrong-type",
    RefusedSql = "refused-sql",
    NoPath = "no-path",
    VersionInSortingKey = "version-in-sorting-key",
    NullValues = "null-values",
    UnconvertedValues = "unconverted-values",
    UnlabelledNumbers = "unlabelled-numbers",
    DanglingReferences = "dangling-references",
    NotChecked = "not-checked",
}

impl Code {
    /// Those that `allow` takes. Some are the code of an error too, which it never silences.
    pub const WARNINGS: &[Self] = &[
        Self::UnlistedFile,
        Self::UnusedKey,
        Self::UnknownNode,
        Self::SimilarRelationship,
        Self::UnusedRelationship,
        Self::StorageMismatch,
        Self::WholeQuery,
        Self::HashedId,
        Self::OutsideVariants,
        Self::UnfilledVariant,
        Self::MissingTable,
        Self::MissingColumn,
        Self::NoPath,
        Self::VersionInSortingKey,
        Self::NullValues,
        Self::UnconvertedValues,
        Self::UnlabelledNumbers,
        Self::DanglingReferences,
        Self::NotChecked,
    ];
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
