description: A pipeline or a job was canceled because a newer pipeline made it redundant
