description: An occurrence is tracked as a vulnerability
