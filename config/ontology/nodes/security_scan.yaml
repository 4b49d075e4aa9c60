node_type: SecurityScan
domain: Security
description: One report of one kind that a job produced
label: scan_type

properties:
  id: { type: int64, description: The scan's id }
  scan_type:
    type: enum
    description: What it looked for
    # These are not the numbers of a vulnerability's report_type.
    values:
      1: sast
      2: dependency_scanning
      3: container_scanning
      4: dast
      5: secret_detection
      6: coverage_fuzzing
      7: api_fuzzing
      8: cluster_image_scanning
      9: sarif
  status:
    type: enum
    description: How far its report has been read
    values: { 0: created, 1: succeeded, 2: job_failed, 3: report_error, 4: preparing, 5: preparation_failed, 6: purged }
  latest: { type: boolean, description: Whether no retry of its job has replaced it }
  job_id: { type: int64, source: build_id, description: The job that ran it }
  pipeline_id: { type: int64, description: That job's pipeline }
  project_id: { type: int64, description: The project that it belongs to }
  created_at: { type: timestamp, description: When it was created }
  updated_at: { type: timestamp, description: When it was last changed }

etl:
  source: siphon_security_scans
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    pipeline_id: { to: Pipeline, as: IN_PIPELINE }
    build_id: { to: Job, as: RAN_BY }
