description: A user dismissed a vulnerability. The edge starts at the user.
