node_type: ContainerRepository
domain: Packages
description: A name under which a project keeps container images. The lake does not have the images or their tags.
label: name

properties:
  id: { type: int64, description: The repository's id }
  name: { type: string, description: "What follows the project's path, or empty for the project's own repository" }
  status:
    type: enum
    description: How far its deletion has got. It is NULL for one that is not being deleted.
    values: { 0: delete_scheduled, 1: delete_failed, 2: delete_ongoing }
  expiration_policy_cleanup_status:
    type: enum
    description: How far the removal of its old tags has got
    values: { 0: cleanup_unscheduled, 1: cleanup_scheduled, 2: cleanup_unfinished, 3: cleanup_ongoing }
  expiration_policy_started_at: { type: timestamp, description: When that removal last began }
  expiration_policy_completed_at: { type: timestamp, description: When it last ended }
  project_id: { type: int64, description: The project that it belongs to }
  created_at: { type: timestamp, description: When it was created }
  updated_at: { type: timestamp, description: When it was last changed }

etl:
  source: siphon_container_repositories
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
