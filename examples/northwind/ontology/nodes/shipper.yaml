node_type: Shipper
description: A company that delivers orders
label: name

properties:
  id: { type: int64, source: ShipperID }
  name: { type: string, source: CompanyName }
  phone: { type: string, source: Phone }

etl:
  source: Shippers
