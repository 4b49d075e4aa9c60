node_type: WorkItem
domain: Collaboration
description: An issue, a task, an epic or another piece of planned work
label: title

properties:
  id: { type: int64, description: The work item's id }
  iid: { type: int64, description: Its number within the project or group }
  title: { type: string, description: Its headline }
  description: { type: string, description: What its author says about it }
  state:
    type: enum
    source: state_id
    description: Whether it is still open
    values: { 1: opened, 2: closed, 3: merged, 4: locked }
  confidential: { type: boolean, description: Whether GitLab hides it from guests }
  work_item_type:
    type: enum
    source: work_item_type_id
    description: What kind of work it is
    values:
      1: issue
      2: incident
      3: test_case
      4: requirement
      5: task
      6: objective
      7: key_result
      8: epic
      9: ticket
  due_date: { type: date, nullable: true, description: When it should be done }
  closed_at: { type: timestamp, nullable: true, description: When it was closed }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  weight: { type: int64, description: How much work it is thought to be }
  start_date: { type: date, description: When it should begin }
  project_id: { type: int64, description: "The project that it belongs to, unless it is a group's" }
  namespace_id: { type: int64, description: "Its group, or its project's namespace" }
  author_id: { type: int64, description: The user who opened it }
  closed_by_id: { type: int64, description: The user who closed it }
  milestone_id: { type: int64, description: The milestone that it is planned for }

etl:
  # In newer lakes the first table keeps no rows, and passes them on to the second.
  source: [siphon_issues, work_items]
  optional_columns: [weight, start_date, closed_by_id]
  path_from: { column: namespace_id }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    author_id: { to: User, as: AUTHORED, direction: incoming }
    milestone_id: { to: Milestone, as: IN_MILESTONE }
    # A project's namespace is no Group.
    namespace_id: { to: Group, as: IN_GROUP, where: project_id IS NULL }
    closed_by_id: { to: User, as: CLOSED, direction: incoming }
