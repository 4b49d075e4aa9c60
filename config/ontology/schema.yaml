description: GitLab's groups, projects and CI/CD, as Siphon replicates them

settings:
  etl:
    preset: siphon
  hierarchy:
    table: namespace_traversal_paths
