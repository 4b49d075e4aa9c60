description: A merge request has a version of its changes
