description: A deployment went to an environment
