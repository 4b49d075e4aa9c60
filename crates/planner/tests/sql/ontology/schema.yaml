settings:
  etl: { preset: siphon }
  hierarchy: { table: spaces }
