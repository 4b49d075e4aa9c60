node: Note
time: due
bucket: week
group_by: [title]
measures:
  rows: { count: id }
  total: { sum: id }
  twice_the_median: { quantile: id * 2, level: 0.5 }
