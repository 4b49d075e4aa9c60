description: A pipeline has a stage
