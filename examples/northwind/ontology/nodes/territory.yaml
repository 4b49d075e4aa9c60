node_type: Territory
description: A sales area. Its key is a postal code, whose leading zeros count
label: name

properties:
  id: { type: string, source: TerritoryID }
  code: { type: string, source: TerritoryID }
  name: { type: string, source: TerritoryDescription }

etl:
  source: Territories
  edges:
    RegionID: { to: Region, as: IN_REGION }
