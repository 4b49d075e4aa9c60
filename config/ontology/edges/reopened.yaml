description: A user has reopened a merge request or a work item, once or more often

etl:
  - &event
    source: siphon_resource_state_events
    optional: true
    # State 5 is reopened.
    where: state = 5
    path_from: { column: namespace_id }
    from: { id: user_id, type: User }
    to: { id: merge_request_id, type: MergeRequest }
  - <<: *event
    to: { id: issue_id, type: WorkItem }
