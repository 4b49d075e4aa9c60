settings:
  # Starts the names of the graph's views: gl_person, gl_edge_reports_to.
  table_prefix: gl_
  etl:
    # What fills the lake: none, siphon, peerdb, clickpipes, altinity or debezium.
    preset: none
