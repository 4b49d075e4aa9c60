node_type: Order
description: One purchase by a customer
label: id

properties:
  id: { type: int64, source: OrderID }
  order_date: { type: date, source: OrderDate }
  required_date: { type: date, source: RequiredDate }
  shipped_date: { type: date, source: ShippedDate }
  freight: { type: decimal, source: Freight }
  ship_city: { type: string, source: ShipCity }
  ship_country: { type: string, source: ShipCountry }

etl:
  source: Orders
  edges:
    CustomerID: { to: Customer, as: PLACED_BY }
    EmployeeID: { to: Employee, as: SOLD_BY }
    ShipVia: { to: Shipper, as: SHIPPED_BY }
