description: A pipeline published a package, or one of its files

etl:
  - &build
    source: siphon_packages_build_infos
    optional: true
    path_from: { column: project_id, table: project_namespace_traversal_paths }
    from: { id: package_id, type: Package }
    to: { id: pipeline_id, type: Pipeline }
  - <<: *build
    source: siphon_packages_package_file_build_infos
    from: { id: package_file_id, type: PackageFile }
