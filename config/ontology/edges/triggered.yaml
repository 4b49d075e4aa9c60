description: A user started a pipeline or a job, or a merge request started a pipeline
