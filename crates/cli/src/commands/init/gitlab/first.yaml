description: A project's pipeline follows its group to another organization
lake: ../lake
steps:
  - insert:
      siphon_namespaces:
        - { id: 10, type: Group, traversal_ids: [10], organization_id: 1 }
        - { id: 11, type: Project, traversal_ids: [10, 11], organization_id: 1 }
      siphon_projects: [{ id: 5, name: app, namespace_id: 10, project_namespace_id: 11 }]
      siphon_p_ci_pipelines: [{ id: 7, project_id: 5 }]
  - index:
  - move: { namespace: 10, to: 2/10/ }
  - index:
  - expect:
      nodes:
        Pipeline: [{ id: 7, traversal_path: 2/10/11/ }]
      edges:
        IN_PROJECT: [{ from: Pipeline 7, to: Project 5, traversal_path: 2/10/11/ }]
