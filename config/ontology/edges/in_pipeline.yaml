description: >-
  A job belongs to a pipeline. A job's commit_id holds its pipeline's id, not a commit's.
