description: A milestone, a label or a work item belongs to a group itself, and not to one of its projects
