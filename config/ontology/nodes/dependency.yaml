node_type: Dependency
domain: Packages
description: Something that a project's packages need, with the versions that will do
label: name

properties:
  id: { type: int64, description: The dependency's id }
  name: { type: string, description: The name of the package that is needed }
  version_pattern: { type: string, description: "The versions that will do, such as ^1.3.0" }
  project_id: { type: int64, description: The project that it belongs to }

etl:
  source: siphon_packages_dependencies
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
