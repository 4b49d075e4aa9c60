description: GitLab's groups, projects, CI/CD, merge requests and work items, as Siphon replicates them

domains:
  Core:
    description: Accounts, and the groups and projects that hold everything else
  CI:
    description: Pipelines, their jobs, and the runners that execute them
  Delivery:
    description: What was deployed, and where
  Collaboration:
    description: Proposed changes and planned work

settings:
  etl:
    preset: siphon
  hierarchy:
    table: namespace_traversal_paths
    # A label template has the path `1/`, which has nothing to do with namespace 1.
    starts_with_organization: true
