description: A job belongs to a pipeline
