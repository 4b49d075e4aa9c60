node_type: JobMetadata
domain: CI
description: >-
  A job's settings, where GitLab keeps them in a table of their own. Newer GitLab releases lack that table.

properties:
  id: { type: int64, description: "The record's id, which is not its job's" }
  timeout: { type: int64, nullable: true, description: Seconds that the job may run }
  timeout_source:
    type: enum
    description: Whose setting gave the timeout
    values:
      1: unknown_timeout_source
      2: project_timeout_source
      3: runner_timeout_source
      4: job_timeout_source
  interruptible: { type: boolean, nullable: true, description: Whether a newer pipeline may cancel the job }
  has_exposed_artifacts:
    type: boolean
    nullable: true
    description: Whether merge requests link to its artifacts
  environment_auto_stop_in:
    type: string
    nullable: true
    description: How long its environment lives, such as 1 week
  expanded_environment_name:
    type: string
    nullable: true
    description: Its environment, with variables expanded
  debug_trace_enabled: { type: boolean, description: Whether it ran with debug logging }
  exit_code: { type: int64, nullable: true, description: The exit status of the job's script }
  project_id: { type: int64, description: The project that it belongs to }
  job_id: { type: int64, source: build_id, description: The job that it describes }

etl:
  source: siphon_p_ci_builds_metadata
  # Newer GitLab releases no longer have this table.
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    build_id: { to: Job, as: HAS_METADATA, direction: incoming }
