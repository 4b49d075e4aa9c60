description: How long merge requests took from their creation to their merge, by the week of the merge
node: MergeRequest
time: merged_at
bucket: week

measures:
  merged: { count: id }
  mean_hours: { avg: &hours "dateDiff('second', created_at, merged_at) / 3600" }
  p50_hours: { quantile: *hours, level: 0.5 }
  p90_hours: { quantile: *hours, level: 0.9 }
