description: The project of a merge request's source branch, which may be a fork
