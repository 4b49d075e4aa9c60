description: An employee sells in a territory

etl:
  source: EmployeeTerritories
  from: { id: EmployeeID, type: Employee }
  to: { id: TerritoryID, type: Territory }
