description: A merge request or a work item carries a label

variants:
  - { from_node: { type: MergeRequest }, to_node: { type: Label } }
  - { from_node: { type: WorkItem }, to_node: { type: Label } }

etl:
  source: siphon_label_links
  path_from: { column: namespace_id }
  from: { id: target_id, type_column: target_type, type_mapping: { Issue: WorkItem } }
  to: { id: label_id, type: Label }
