description: A user was the last to edit a merge request's title or description. The edge starts at the user.
