node_type: Package
domain: Packages
description: One version of a package in a project's registry
label: name

properties:
  id: { type: int64, description: The package's id }
  name: { type: string, description: The name that it is installed by }
  version: { type: string, description: Its version }
  package_type:
    type: enum
    description: Its ecosystem
    values:
      1: maven
      2: npm
      3: conan
      4: nuget
      5: pypi
      6: composer
      7: generic
      8: golang
      9: debian
      10: rubygems
      11: helm
      12: terraform_module
      13: rpm
      14: ml_model
      15: cargo
  status:
    type: enum
    description: Whether it can be installed
    values: { 0: default, 1: hidden, 2: processing, 3: error, 4: pending_destruction, 5: deprecated }
  coordinates:
    type: string
    # edges/has_vulnerability.yaml spells a component in the same way.
    expr: >-
      concat(
        nullIf(extract(project.traversal_path, '^[0-9]+/([0-9]+)/'), ''), ':',
        multiIf(
          package_type = 1, 'maven:' || name,
          package_type = 2, 'npm:' || name,
          package_type = 3, 'conan:' || name,
          package_type = 4, 'nuget:' || lower(name),
          package_type = 5, 'pypi:' || replaceRegexpAll(lower(name), '[-_.]+', '-'),
          package_type = 6, 'composer:' || name,
          package_type = 8, 'golang:' || name,
          package_type = 9, 'debian:' || name,
          package_type = 10, 'rubygems:' || name,
          package_type = 13, 'rpm:' || name,
          package_type = 15, 'cargo:' || name,
          NULL
        ),
        '@', version
      )
    description: >-
      Its top-level group, ecosystem, name and version, such as `10:npm:left-pad@1.3.0`. HAS_VULNERABILITY finds
      it by this.
  last_downloaded_at: { type: timestamp, description: When it was last downloaded }
  creator_id: { type: int64, description: The user who published it }
  project_id: { type: int64, description: The project that it belongs to }
  created_at: { type: timestamp, description: When it was created }
  updated_at: { type: timestamp, description: When it was last changed }

etl:
  source: siphon_packages_packages
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  joins:
    project: { source: project_namespace_traversal_paths, on: { id: project_id }, version: version, deleted: deleted }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
