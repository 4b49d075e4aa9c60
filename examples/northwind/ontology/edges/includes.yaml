description: An order has a line for a product

properties:
  unit_price: { type: decimal, source: UnitPrice, description: The price on the day of the order }
  quantity: { type: int64, source: Quantity }
  discount: { type: float64, source: Discount, description: A fraction of the price }

etl:
  source: OrderDetails
  from: { id: OrderID, type: Order }
  to: { id: ProductID, type: Product }
