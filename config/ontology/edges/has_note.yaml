description: >-
  A merge request, a work item or a vulnerability has a comment. A note whose noteable_type is Epic has no such
  edge, because its noteable_id is not a work item's id.

variants:
  - { from_node: { type: MergeRequest }, to_node: { type: Note } }
  - { from_node: { type: WorkItem }, to_node: { type: Note } }
  - { from_node: { type: Vulnerability }, to_node: { type: Note } }
