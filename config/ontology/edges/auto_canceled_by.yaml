description: >-
  A pipeline or a job was canceled because a newer pipeline made it redundant. A job's auto_canceled_by_id
  holds a pipeline's id. Read as a job's id, it links unrelated jobs.
