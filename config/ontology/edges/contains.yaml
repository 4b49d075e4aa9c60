description: A group directly holds a subgroup or a project
