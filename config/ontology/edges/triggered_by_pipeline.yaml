description: >-
  A job names an upstream pipeline. The edge exists only where GitLab set upstream_pipeline_id, and is no
  reliable way up. To find a pipeline's parent, use CHILD_OF.
