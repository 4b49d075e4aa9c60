description: A person reports to a manager, and later to nobody
lake: ../lake
steps:
  - insert:
      people: [{ id: 1, name: Ada }, { id: 2, name: Ben, manager_id: 1 }]
  - index:
  - expect:
      nodes:
        Person: [{ id: 1, name: Ada }, { id: 2, name: Ben }]
      edges:
        REPORTS_TO: [{ from: Person 2, to: Person 1 }]
  - insert:
      people: [{ id: 2, name: Ben }]
  - index:
  - expect:
      edges:
        REPORTS_TO: []
