description: How long builds ran each week, for each organization or group

params:
  depth: { type: int64, default: 2, description: "1 for organizations, 2 for top-level groups, 3 for what is in those" }
  weeks: { type: int64, default: 4, description: How many of each one's latest weeks to list }

# A mean of means would be wrong, so the rollup's states are merged.
sql: |
  SELECT
    arrayStringConcat(arraySlice(splitByChar('/', trimRight(traversal_path, '/')), 1, {depth:Int64}), '/') || '/' AS path,
    toDate32(bucket) AS week,
    countMerge(jobs) AS builds,
    round(avgMerge(mean_seconds), 1) AS mean,
    round(quantileExactInclusiveMerge(0.5)(p50_seconds), 1) AS p50,
    round(quantileExactInclusiveMerge(0.9)(p90_seconds), 1) AS p90
  FROM gl_job_duration_weekly_states
  GROUP BY path, week
  ORDER BY path, week DESC
  LIMIT {weeks:UInt64} BY path
