description: A pipeline or a stage has a job
