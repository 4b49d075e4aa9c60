description: A user opened a merge request or a work item
