description: >-
  A group directly holds a subgroup or a project. The edge has the path of what is contained. A personal
  project has such an edge from its user's namespace, which is no Group.
