node_type: Runner
domain: CI
description: An agent that executes jobs
label: description
tenant_column: organization_id
# An instance's runner has no organization, and every tenant sees it.
shared: true

properties:
  id: { type: int64, description: The runner's id }
  runner_type:
    type: enum
    description: Whether it serves the whole instance, a group or chosen projects
    values: { 1: instance_type, 2: group_type, 3: project_type }
  name: { type: string, nullable: true, description: The name that its program reports }
  description: { type: string, description: What its owner calls it }
  active: { type: boolean, description: "Whether it takes jobs, or is paused" }
  locked: { type: boolean, description: Whether it is closed to further projects }
  run_untagged: { type: boolean, description: Whether it takes jobs that have no tags }
  access_level:
    type: enum
    description: Whether it takes jobs of protected refs only
    values: { 0: not_protected, 1: ref_protected }
  maximum_timeout: { type: int64, nullable: true, description: Seconds that it lets a job run }
  contacted_at: { type: timestamp, nullable: true, description: When it last asked for work }
  organization_id: { type: int64, nullable: true, description: "The organization that owns it, if any" }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }

etl:
  source: siphon_ci_runners
  scope: global
