description: A user opened a merge request or a work item, wrote a note, or reported a vulnerability
