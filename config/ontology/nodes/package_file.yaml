node_type: PackageFile
domain: Packages
description: A file of a package
label: file_name

properties:
  id: { type: int64, description: The file's id }
  file_name: { type: string, description: Its name }
  size: { type: int64, description: Its length in bytes }
  # GitLab keeps a digest's hex in a bytea, which Siphon spells in hex again.
  file_sha256:
    type: string
    expr: arrayMap(hex -> if(length(hex) < 128, hex, unhex(hex)), [replaceOne(file_sha256, '\\x', '')])[1]
    description: Its SHA-256, in hex
  file_sha1:
    type: string
    expr: arrayMap(hex -> if(length(hex) < 80, hex, unhex(hex)), [replaceOne(file_sha1, '\\x', '')])[1]
    description: Its SHA-1, in hex
  file_md5:
    type: string
    expr: if(length(file_md5) < 64, file_md5, unhex(replaceOne(file_md5, '\\x', '')))
    description: Its MD5, in hex
  status:
    type: enum
    description: Whether it can be downloaded
    values: { 0: default, 1: pending_destruction, 2: processing, 3: error }
  package_id: { type: int64, description: The package that it belongs to }
  project_id: { type: int64, description: The project that it belongs to }
  created_at: { type: timestamp, description: When it was created }
  updated_at: { type: timestamp, description: When it was last changed }

etl:
  source: siphon_packages_package_files
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    package_id: { to: Package, as: HAS_PACKAGE_FILE, direction: incoming }
