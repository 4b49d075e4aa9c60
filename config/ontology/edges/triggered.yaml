description: A user started a pipeline or a job
