description: >-
  A group directly holds a subgroup or a project, or a work item is another's parent. The edge has the path of
  what is contained. A personal project has such an edge from its user's namespace, which is no Group.

etl:
  source: siphon_work_item_parent_links
  optional: true
  path_from: { column: namespace_id }
  from: { id: work_item_parent_id, type: WorkItem }
  to: { id: work_item_id, type: WorkItem }
