description: A job was taken by a runner
