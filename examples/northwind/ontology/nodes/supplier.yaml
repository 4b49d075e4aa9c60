node_type: Supplier
description: A company that products are bought from
label: name

properties:
  id: { type: int64, source: SupplierID }
  name: { type: string, source: CompanyName }
  contact_name: { type: string, source: ContactName }
  city: { type: string, source: City }
  region: { type: string, source: Region }
  postal_code: { type: string, source: PostalCode }
  country: { type: string, source: Country }

etl:
  source: Suppliers
