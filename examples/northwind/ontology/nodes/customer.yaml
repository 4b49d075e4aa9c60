node_type: Customer
description: A company that orders. Its key is text, so its id is a hash and `code` keeps the key
label: name

properties:
  id: { type: string, source: CustomerID }
  code: { type: string, source: CustomerID }
  name: { type: string, source: CompanyName }
  contact_name: { type: string, source: ContactName }
  city: { type: string, source: City }
  region: { type: string, source: Region }
  postal_code: { type: string, source: PostalCode }
  country: { type: string, source: Country }

etl:
  source: Customers
