description: How long the builds of each name ran, by the week in which they ended
node: Job
time: finished_at
bucket: week
where: "type = 'Ci::Build'"
group_by: [name]

measures:
  jobs: { count: id, description: "The builds that ended, also those that never started" }
  mean_seconds: { avg: &seconds "dateDiff('millisecond', started_at, finished_at) / 1000" }
  p50_seconds: { quantile: *seconds, level: 0.5 }
  p90_seconds: { quantile: *seconds, level: 0.9 }
