description: The version of a merge request's changes that its last push made
