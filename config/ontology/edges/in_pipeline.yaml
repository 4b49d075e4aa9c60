description: >-
  A job or a security scan belongs to a pipeline. A job's commit_id holds its pipeline's id, not a commit's.
