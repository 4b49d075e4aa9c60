variants:
  - { from_node: { type: Task }, to_node: { type: Space } }
  - { from_node: { type: Task }, to_node: { type: Note } }
