variants:
  - { from_node: { type: Ticket }, to_node: { type: Person } }
  - { from_node: { type: Person }, to_node: { type: Ticket } }
  - { from_node: { type: Ticket }, to_node: { type: Ticket } }
  - { from_node: { type: Ticket }, to_node: { type: Slot } }
