description: A job ran a security scan
