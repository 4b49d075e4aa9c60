description: A merge request was merged as a commit
