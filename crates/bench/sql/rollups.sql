-- The three shipped rollups in plain SQL. `{nodes}` and `{rollups}` start the names of the tables.

INSERT INTO {rollups}gl_runner_load_daily (traversal_path, bucket, runner_id, jobs, failed_jobs, busy_seconds, mean_wait_seconds)
SELECT traversal_path, toStartOfDay(assumeNotNull(finished_at)) AS day, runner_id,
    countState(toNullable(1)),
    sumState(toInt128(status = 'failed')),
    sumState(dateDiff('millisecond', started_at, finished_at) / 1000),
    avgState(dateDiff('millisecond', queued_at, started_at) / 1000)
FROM {nodes}gl_job FINAL
WHERE finished_at IS NOT NULL AND runner_id IS NOT NULL
GROUP BY traversal_path, day, runner_id;

INSERT INTO {rollups}gl_job_duration_weekly (traversal_path, bucket, name, jobs, mean_seconds, p50_seconds, p90_seconds)
SELECT traversal_path, toMonday(assumeNotNull(finished_at)) AS week, name,
    countState(toNullable(1)),
    avgState(dateDiff('millisecond', started_at, finished_at) / 1000 AS seconds),
    quantileExactInclusiveState(0.5)(seconds),
    quantileExactInclusiveState(0.9)(seconds)
FROM {nodes}gl_job FINAL
WHERE finished_at IS NOT NULL AND type = 'Ci::Build'
GROUP BY traversal_path, week, name;

INSERT INTO {rollups}gl_merge_request_cycle_time_weekly (traversal_path, bucket, merged, mean_hours, p50_hours, p90_hours)
SELECT traversal_path, toMonday(assumeNotNull(merged_at)) AS week,
    countState(toNullable(1)),
    avgState(dateDiff('second', created_at, merged_at) / 3600 AS hours),
    quantileExactInclusiveState(0.5)(hours),
    quantileExactInclusiveState(0.9)(hours)
FROM {nodes}gl_merge_request FINAL
WHERE merged_at IS NOT NULL
GROUP BY traversal_path, week;
