description: A package has a file
