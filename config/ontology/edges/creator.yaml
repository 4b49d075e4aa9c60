description: A user created a project
