# Parallel edges, of which others write one kind.
parallel: true
variants:
  - { from_node: { type: Event }, to_node: { type: Person } }
  - { from_node: { type: Event }, to_node: { type: Ticket } }
  - { from_node: { type: Event }, to_node: { type: Guest } }
