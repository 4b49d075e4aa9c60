node_type: Deployment
domain: Delivery
description: One delivery of a commit to an environment
label: iid

properties:
  id: { type: int64, description: The deployment's id }
  iid: { type: int64, description: Its number within the project }
  ref: { type: string, description: The branch or tag that was deployed }
  tag: { type: boolean, description: Whether the ref is a tag }
  sha: { type: string, description: The commit that was deployed }
  status:
    type: enum
    description: How far it got
    values: { 0: created, 1: running, 2: success, 3: failed, 4: canceled, 5: skipped, 6: blocked }
  deployable_id: { type: int64, nullable: true, description: The job that carried it out }
  finished_at: { type: timestamp, nullable: true, description: When it ended }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: The project that it belongs to }
  environment_id: { type: int64, description: The environment that it went to }
  user_id: { type: int64, description: The user who started it }

etl:
  source: siphon_deployments
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    environment_id: { to: Environment, as: IN_ENVIRONMENT }
    user_id: { to: User, as: DEPLOYED_BY }
