description: An occurrence is known by a public name

etl:
  source: siphon_vulnerability_occurrence_identifiers
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: occurrence_id, type: VulnerabilityOccurrence }
  to: { id: identifier_id, type: VulnerabilityIdentifier }
