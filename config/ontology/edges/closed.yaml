description: A user was the last to close a merge request, or closed a work item
