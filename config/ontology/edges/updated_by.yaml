description: A user was the last to change a merge request. The edge starts at the user.
