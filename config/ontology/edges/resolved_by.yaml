description: A user resolved a vulnerability. The edge starts at the user.
