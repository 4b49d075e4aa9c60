description: A work item is linked to another

parallel: false

properties:
  link_type:
    type: enum
    description: Whether the source blocks the target, or only relates to it
    values: { 0: relates_to, 1: blocks }

etl:
  source: siphon_issue_links
  path_from: { column: namespace_id }
  from: { id: source_id, type: WorkItem }
  to: { id: target_id, type: WorkItem }
