node: Task
time: due
bucket: week
where: length(mentioned) < 2
group_by: [title]
measures:
  rows: { count: id }
  total: { sum: score }
  twice_the_median: { quantile: score * 2, level: 0.5 }
