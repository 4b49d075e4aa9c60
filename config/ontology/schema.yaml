description: GitLab's groups, projects, planning, code review, CI/CD, security and packages, as Siphon replicates them

# Siphon may replicate only some of GitLab's tables, so a lake needs no domain but the first.
domains:
  Core:
    description: Accounts, and the groups and projects that hold everything else
  Collaboration:
    description: Planned work, and what people say about it
    optional: true
  Code review:
    description: Proposed changes, and the commits that they became
    optional: true
  CI:
    description: Pipelines, their jobs, and the runners that execute them
    optional: true
  Delivery:
    description: What was deployed, and where
    optional: true
  Security:
    description: Scans, what they found, and what was done about it
    optional: true
  Packages:
    description: What was published to the package and container registries
    optional: true

settings:
  etl:
    preset: siphon
  hierarchy:
    table: namespace_traversal_paths
    # A label template has the path `1/`, which has nothing to do with namespace 1.
    starts_with_organization: true
