description: GitLab's groups, projects, CI/CD, merge requests and work items, as Siphon replicates them

settings:
  etl:
    preset: siphon
  hierarchy:
    table: namespace_traversal_paths
