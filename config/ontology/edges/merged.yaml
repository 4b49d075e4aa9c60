description: A user merged a merge request, or set it to be merged
