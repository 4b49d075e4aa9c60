settings:
  hierarchy: { table: paths }
