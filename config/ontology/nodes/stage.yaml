node_type: Stage
domain: CI
description: A step of a pipeline, whose jobs run side by side
label: name

properties:
  id: { type: int64, description: The stage's id }
  name: { type: string, nullable: true, description: Its name in the configuration }
  status:
    type: enum
    nullable: true
    description: The combined state of its jobs
    values:
      0: created
      1: pending
      2: running
      3: success
      4: failed
      5: canceled
      6: skipped
      7: manual
      8: scheduled
      9: preparing
      10: waiting_for_resource
      11: waiting_for_callback
      12: canceling
  position: { type: int64, nullable: true, description: "Its place in the pipeline, lowest first" }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: The project that it belongs to }
  pipeline_id: { type: int64, description: The pipeline that it belongs to }

etl:
  source: siphon_p_ci_stages
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    pipeline_id: { to: Pipeline, as: HAS_STAGE, direction: incoming }
