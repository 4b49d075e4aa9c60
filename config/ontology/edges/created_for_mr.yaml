description: An environment, usually a review app, was created for a merge request
