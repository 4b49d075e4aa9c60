//! Limits on a file's records and columns, which bound the memory that reading it takes.

/// For a line, and for a record of several lines. The last line break does not count.
pub const LONGEST_RECORD: usize = 64 << 20;
pub const MOST_COLUMNS: usize = 10_000;
/// For all of a file's column names together.
const MOST_NAME_BYTES: usize = 4 << 20;
pub const LARGEST_PARQUET_FOOTER: u64 = 64 << 20;

pub fn check_columns(count: usize, name_bytes: usize) -> Result<(), String> {
    if count > MOST_COLUMNS {
        return Err(format!("it has over {MOST_COLUMNS} columns; split it into narrower files"));
    }
    if name_bytes > MOST_NAME_BYTES {
        return Err(format!(
            "its column names are over {} MiB; shorten them",
            MOST_NAME_BYTES >> 20
        ));
    }
    Ok(())
}
