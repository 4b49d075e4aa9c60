node_type: Job
domain: CI
description: A build, which a runner executes, or a bridge, which starts another pipeline
label: name

properties:
  id: { type: int64, description: The job's id }
  type: { type: string, description: "Ci::Build, or Ci::Bridge for a job that starts a pipeline" }
  name: { type: string, nullable: true, description: Its name in the configuration }
  status: { type: string, description: "Its state, in the words of a stage's status" }
  ref: { type: string, nullable: true, description: The branch or tag that it ran for }
  tag: { type: boolean, nullable: true, description: Whether the ref is a tag }
  allow_failure: { type: boolean, description: Whether the pipeline may pass although it fails }
  coverage: { type: float64, nullable: true, description: "The test coverage that it reported, in percent" }
  environment:
    type: string
    description: The environment that it deploys to, before variables are expanded
  when: { type: string, description: "The condition for running it, such as on_success or manual" }
  retried: { type: boolean, nullable: true, description: Whether a later job took its place }
  failure_reason:
    type: enum
    nullable: true
    description: Why it failed
    values:
      0: unknown_failure
      1: script_failure
      2: api_failure
      3: stuck_or_timeout_failure
      4: runner_system_failure
      5: missing_dependency_failure
      6: runner_unsupported
      7: stale_schedule
      8: job_execution_timeout
      9: archived_failure
      10: unmet_prerequisites
      11: scheduler_failure
      12: data_integrity_failure
      13: forward_deployment_failure
      14: user_blocked
      15: project_deleted
      16: ci_quota_exceeded
      17: pipeline_loop_detected
      18: no_matching_runner
      19: trace_size_exceeded
      20: builds_disabled
      21: environment_creation_failure
      22: deployment_rejected
      23: failed_outdated_deployment_job
      24: job_execution_server_timeout
      25: stuck_pending_with_matching_runners
      26: stuck_pending_no_matching_runners
      27: no_updates_running
      28: no_updates_canceling
      29: server_timeout_running
      30: server_timeout_canceling
      31: runner_configuration_error
      32: runner_external_dependency_failure
      33: runner_interrupted
      1000: protected_environment_failure
      1001: insufficient_bridge_permissions
      1002: downstream_bridge_project_not_found
      1003: invalid_bridge_trigger
      1004: upstream_bridge_project_not_found
      1005: insufficient_upstream_permissions
      1006: bridge_pipeline_is_child_pipeline
      1007: downstream_pipeline_creation_failed
      1008: secrets_provider_not_found
      1009: reached_max_descendant_pipelines_depth
      1010: ip_restriction_failure
      1011: reached_max_pipeline_hierarchy_size
      1012: reached_downstream_pipeline_trigger_rate_limit
      1013: duo_workflow_not_allowed
      1014: job_router_failure
      1015: job_token_expired
      1016: id_token_burned_project_path
      1017: downstream_project_trigger_resolved_to_empty
      1018: secrets_manager_access_denied
      1019: duo_workflow_connection_failure
      1020: pipeline_variables_file_missing
  timeout: { type: int64, nullable: true, description: Seconds that it may run }
  timeout_source:
    type: enum
    nullable: true
    description: Whose setting gave the timeout
    values:
      1: unknown_timeout_source
      2: project_timeout_source
      3: runner_timeout_source
      4: job_timeout_source
  exit_code: { type: int64, nullable: true, description: Its script's exit status }
  scheduling_type:
    type: enum
    nullable: true
    description: Whether it waits for the stage before it, or for the jobs that it needs
    values: { 0: stage, 1: dag }
  runner_id: { type: int64, nullable: true, description: The runner that took it }
  interruptible:
    type: boolean
    source: metadata.interruptible
    nullable: true
    description: Whether a newer pipeline may cancel it
  expanded_environment_name:
    type: string
    source: metadata.expanded_environment_name
    nullable: true
    description: Its environment, with variables expanded
  queued_at: { type: timestamp, nullable: true, description: When it began to wait for a runner }
  started_at: { type: timestamp, nullable: true, description: When it began to run }
  finished_at: { type: timestamp, nullable: true, description: When it ended }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: The project that it belongs to }
  pipeline_id: { type: int64, source: commit_id, description: The pipeline that it belongs to }
  stage_id: { type: int64, description: The stage that it belongs to }
  user_id: { type: int64, description: The user who started it }
  upstream_pipeline_id: { type: int64, description: The upstream pipeline that it names }
  auto_canceled_by_id: { type: int64, description: The newer pipeline that canceled it }

etl:
  source: siphon_p_ci_builds
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  joins:
    metadata: { source: siphon_p_ci_builds_metadata, on: { build_id: id }, optional: true }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    stage_id: { to: Stage, as: HAS_JOB, direction: incoming }
    # Despite its name, this column holds the pipeline's id.
    commit_id:
      - { to: Pipeline, as: IN_PIPELINE }
      - { to: Pipeline, as: HAS_JOB, direction: incoming }
    user_id: { to: User, as: TRIGGERED, direction: incoming }
    runner_id: { to: Runner, as: RUNS_ON }
    upstream_pipeline_id: { to: Pipeline, as: TRIGGERED_BY_PIPELINE }
    # A pipeline's id here too, never a job's.
    auto_canceled_by_id: { to: Pipeline, as: AUTO_CANCELED_BY }
