description: A user confirmed a vulnerability. The edge starts at the user.
