node_type: Pipeline
domain: CI
description: One run of a project's CI configuration for a commit
label: iid

properties:
  id: { type: int64, description: The pipeline's id }
  iid: { type: int64, nullable: true, description: Its number within the project }
  sha: { type: string, nullable: true, description: The commit that it ran for }
  before_sha: { type: string, nullable: true, description: The ref's commit before the push }
  ref: { type: string, nullable: true, description: The branch or tag that it ran for }
  tag: { type: boolean, nullable: true, description: Whether the ref is a tag }
  status: { type: string, description: "Its state, in the words of a stage's status" }
  source:
    type: enum
    nullable: true
    description: What started it
    values:
      1: push
      2: web
      3: trigger
      4: schedule
      5: api
      6: external
      7: pipeline
      8: chat
      9: webide
      10: merge_request_event
      11: external_pull_request_event
      12: parent_pipeline
      13: ondemand_dast_scan
      14: ondemand_dast_validation
      15: security_orchestration_policy
      16: container_registry_push
      17: duo_workflow
      18: pipeline_execution_policy_schedule
      19: dependency_management_security_update
  duration: { type: int64, nullable: true, description: "Seconds that it ran, without time in the queue" }
  failure_reason:
    type: enum
    nullable: true
    description: Why it failed as a whole
    values:
      0: unknown_failure
      1: config_error
      2: external_validation_failure
      3: user_not_verified
      21: size_limit_exceeded
      22: job_activity_limit_exceeded
      23: deployments_limit_exceeded
      25: project_deleted
      26: filtered_by_rules
      27: filtered_by_workflow_rules
      28: composite_identity_forbidden
      29: pipeline_ref_creation_failure
      30: filtered_by_no_pipeline
      31: gitaly_unavailable
  yaml_errors: { type: string, nullable: true, description: What was wrong with the configuration }
  protected: { type: boolean, nullable: true, description: Whether the ref is protected }
  auto_canceled_by_id: { type: int64, nullable: true, description: The newer pipeline that canceled it }
  committed_at: { type: timestamp, nullable: true, description: When the commit was made }
  started_at: { type: timestamp, nullable: true, description: When it began to run }
  finished_at: { type: timestamp, nullable: true, description: When it ended }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: The project that it belongs to }
  user_id: { type: int64, description: The user who started it }
  merge_request_id: { type: int64, description: The merge request that it ran for }

etl:
  source: siphon_p_ci_pipelines
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    user_id: { to: User, as: TRIGGERED, direction: incoming }
    merge_request_id: { to: MergeRequest, as: TRIGGERED, direction: incoming }
    auto_canceled_by_id: { to: Pipeline, as: AUTO_CANCELED_BY }
