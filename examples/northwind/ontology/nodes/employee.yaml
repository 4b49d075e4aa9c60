node_type: Employee
description: A member of the sales staff
label: last_name

properties:
  id: { type: int64, source: EmployeeID }
  first_name: { type: string, source: FirstName }
  last_name: { type: string, source: LastName }
  title: { type: string, source: Title }
  hire_date: { type: date, source: HireDate }
  city: { type: string, source: City }
  country: { type: string, source: Country }

etl:
  source: Employees
  edges:
    ReportsTo: { to: Employee, as: REPORTS_TO }
