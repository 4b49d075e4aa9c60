node: Event
time: at
bucket: day
where: weight > 0
group_by: [size, weight]
measures:
  events: { count: id }
  total: { sum: weight, type: int64 }
  middle: { quantile: price, level: 0.5 }
