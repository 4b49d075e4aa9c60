description: A diff changes a file
