description: A job names an upstream pipeline. To find a pipeline's parent, use CHILD_OF
