node_type: Category
description: A kind of product
label: name

properties:
  id: { type: int64, source: CategoryID }
  name: { type: string, source: CategoryName }
  description: { type: string, source: Description }

etl:
  source: Categories
