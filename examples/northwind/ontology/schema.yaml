description: Northwind Traders, Microsoft's sample of a food wholesaler

# No preset and no hierarchy: the tables are plain, and every node is global.
settings:
  table_prefix: nw_
