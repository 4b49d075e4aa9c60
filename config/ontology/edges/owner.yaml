description: >-
  GitLab records a user as a group's owner. Most groups have no such record, and their owners are the members
  whose access_level is owner.
