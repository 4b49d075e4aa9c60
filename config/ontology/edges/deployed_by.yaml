description: A deployment was started by a user
