settings:
  # Starts the names of the graph's views: gl_person, gl_edge_reports_to.
  table_prefix: gl_
