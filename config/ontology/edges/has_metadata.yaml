description: A job has a record of its settings
