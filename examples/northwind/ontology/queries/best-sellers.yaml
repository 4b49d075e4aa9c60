description: The products that brought in the most, after discounts

params:
  limit: { type: int64, default: 10, description: How many products to list }

sql: |
  SELECT
    item.name AS product,
    sum(line.quantity) AS units,
    round(sum(toFloat64(line.unit_price) * line.quantity * (1 - line.discount)), 2) AS revenue
  FROM nw_edge_includes AS line
  INNER JOIN nw_product AS item ON item.id = line.target_id
  GROUP BY item.id, item.name
  ORDER BY revenue DESC, product
  LIMIT {limit:UInt64}
