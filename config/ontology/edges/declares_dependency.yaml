description: A package needs a dependency. Its own view has a row for each way in which it does.

properties:
  dependency_type:
    type: enum
    description: The list that names it
    values: { 1: dependencies, 2: devDependencies, 3: bundleDependencies, 4: peerDependencies }

etl:
  source: siphon_packages_dependency_links
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: package_id, type: Package }
  to: { id: dependency_id, type: Dependency }
