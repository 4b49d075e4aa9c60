description: A vulnerability has its occurrence, or a scan has a result
