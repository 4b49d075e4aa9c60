-- Of the rows with one id, the last that was inserted counts. people.csv holds synthetic ones.
CREATE TABLE IF NOT EXISTS people (id Int64, name String, manager_id Nullable(Int64))
ENGINE = ReplacingMergeTree ORDER BY id;
