description: A merge request or a work item is planned for a milestone
