# Every option, at its default. ontograph reads ./ontograph.yaml, or the file that --config names.
# A flag or an ONTOGRAPH_<NAME> variable wins over this file. Paths are relative to it.

source_database: lake
graph_database: graph

# The ontology's folder. Without one, the built-in GitLab ontology is used.
# ontology: ontology

# The embedded ClickHouse keeps its data here. By default: .ontograph in the working folder.
# data_dir: .ontograph

# A ClickHouse server, in place of the embedded one.
# url: https://clickhouse.example.com:8443
# user: default
# password_file: /run/secrets/clickhouse   # or set ONTOGRAPH_PASSWORD
# ca_file: ca.pem                          # for a private certificate authority

# A PostgreSQL database to read directly. The source database then only has views of its tables.
# postgres_url: postgres://reader@db.example.com/shop
# postgres_password_file: /run/secrets/postgres   # or set PGPASSWORD

# Shards the graph over a cluster that the server above is in.
# cluster:
#   name: main
#   servers: [https://clickhouse.example.com:8443, https://clickhouse-2.example.com:8443]
#   replication: none                      # or keeper or cloud, which take no `servers`
#   sharded: true

# What `ontograph run` does, and when: an interval, or a cron expression in UTC. By default, nothing.
# schedule:
#   refresh: 30s
#   repair: 10s
#   verify: "0 3 * * SUN"
#   cleanup: "0 4 * * *"
#   rollups:
#     job_duration_weekly: { when: 1h, start_offset: 90d, end_offset: 1d }

# Holds a consumer whose run would remove more than this share of its rows. By default, none is held.
# max_removed: 20%

# Lake tables to repair after a move. This is the only setting that lets `index` write rows to the lake.
# reinsert_using_change_table:
#   - table: traversal_path_changes
#     group_by: [namespace_id]
#     column: traversal_path
#     materialized_views_to_refresh:
#       - { name: hierarchy_merge_requests, target_stream_identifier: merge_requests, target_keys: [id] }
#       - { name: hierarchy_issues, target_stream_identifier: issues, target_keys: [id] }
