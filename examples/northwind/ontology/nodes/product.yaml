node_type: Product
description: An article for sale
label: name

properties:
  id: { type: int64, source: ProductID }
  name: { type: string, source: ProductName }
  quantity_per_unit: { type: string, source: QuantityPerUnit }
  unit_price: { type: decimal, source: UnitPrice }
  units_in_stock: { type: int64, source: UnitsInStock }
  discontinued: { type: boolean, source: Discontinued }

etl:
  source: Products
  edges:
    CategoryID: { to: Category, as: IN_CATEGORY }
    SupplierID: { to: Supplier, as: SUPPLIED_BY }
