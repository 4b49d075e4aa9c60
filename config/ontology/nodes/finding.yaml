node_type: Finding
domain: Security
description: One result of one scan, on any branch. The excerpt of code in it is not indexed, since that can be a leaked secret.
label: name

properties:
  id: { type: int64, description: The finding's id }
  uuid: { type: uuid, description: "What it has in common with the same result of other scans, and with its occurrence" }
  name:
    type: string
    expr: JSONExtract(finding_data, 'name', 'Nullable(String)')
    description: What the scanner calls it
  description:
    type: string
    expr: JSONExtract(finding_data, 'description', 'Nullable(String)')
    admin_only: true
    description: What is wrong
  solution:
    type: string
    expr: JSONExtract(finding_data, 'solution', 'Nullable(String)')
    admin_only: true
    description: How to mend it
  location:
    type: json
    expr: nullIf(nullIf(JSONExtractRaw(finding_data, 'location'), ''), 'null')
    admin_only: true
    description: The file and line, the dependency or the URL
  severity:
    type: enum
    description: How much harm it can do
    values: { 1: info, 2: unknown, 4: low, 5: medium, 6: high, 7: critical }
  deduplicated: { type: boolean, description: Whether it is the one that counts among a pipeline's equal findings }
  scan_id: { type: int64, description: The scan that it is a result of }
  scanner_id: { type: int64, description: The scanner that found it }
  project_id: { type: int64, expr: "nullIf(project_id, 0)", description: The project that it belongs to }

etl:
  source: siphon_security_findings
  optional: true
  path_from: { expr: "nullIf(project_id, 0)", table: project_namespace_traversal_paths }
  edges:
    # The lake has 0 where GitLab has no project.
    project_id: { to: Project, as: IN_PROJECT, zero_is_null: true }
    scanner_id: { to: VulnerabilityScanner, as: DETECTED_BY }
    scan_id: { to: SecurityScan, as: HAS_FINDING, direction: incoming }
