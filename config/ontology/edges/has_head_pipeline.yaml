description: The pipeline of a merge request's latest commit
