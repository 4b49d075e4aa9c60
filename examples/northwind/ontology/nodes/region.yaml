node_type: Region
description: A group of sales territories
label: name

properties:
  id: { type: int64, source: RegionID }
  name: { type: string, source: RegionDescription }

etl:
  source: Region
