description: A scanner has reported on a project
