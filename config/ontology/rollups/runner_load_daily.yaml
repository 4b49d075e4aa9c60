description: The work of each runner, by the day on which it ended
node: Job
time: finished_at
bucket: day
where: runner_id IS NOT NULL
group_by: [runner_id]

measures:
  jobs: { count: id }
  failed_jobs: { sum: "status = 'failed'", type: int64 }
  busy_seconds: { sum: "dateDiff('millisecond', started_at, finished_at) / 1000" }
  mean_wait_seconds:
    avg: "dateDiff('millisecond', queued_at, started_at) / 1000"
    description: How long a job waited for the runner
