description: A scanner reported an occurrence or a finding
