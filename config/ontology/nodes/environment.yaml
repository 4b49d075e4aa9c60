node_type: Environment
domain: Delivery
description: A place that a project deploys to
label: name

properties:
  id: { type: int64, description: The environment's id }
  name: { type: string, description: "Its name, such as production or review/login" }
  slug: { type: string, description: Its name in a form fit for URLs }
  state: { type: string, description: "Whether it is available, stopping or stopped" }
  tier:
    type: enum
    nullable: true
    description: What it is used for
    values: { 0: production, 1: staging, 2: testing, 3: development, 4: other }
  external_url: { type: string, nullable: true, description: Where it can be reached }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: The project that it belongs to }
  merge_request_id: { type: int64, description: The merge request that it was created for }

etl:
  source: siphon_environments
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    merge_request_id: { to: MergeRequest, as: CREATED_FOR_MR }
