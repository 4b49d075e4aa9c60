node_type: Task
properties:
  id: { type: int64 }
  title: { type: string, nullable: true }
  due: { type: timestamp, nullable: true, expr: "author_id % 100 * 2 * 86400" }
  score: { type: int64, source: metrics.score, nullable: true }
  mentioned: { type: "int64[]", source: mentions.user_id }
etl:
  source: tasks
  <<: &replicated { version: version, watermark: arrived, deleted: deleted }
  where: state != 'draft'
  path_from: { column: project_id, table: project_paths }
  joins:
    metrics: { <<: *replicated, source: metrics, on: { task_id: id } }
    mentions: { <<: *replicated, source: mentions, on: { task_id: id }, many: true, where: state != 'draft' }
  edges:
    author_id: { to: User, as: AUTHORED, direction: incoming }
    assignee_id: { to: User, as: ASSIGNED_TO }
    watcher_ids: { to: User, as: WATCHED_BY, array: true }
    mentions.user_id: { to: User, as: MENTIONS, array: true }
    about_id: { to_column: about_type, type_mapping: { Namespace: Space }, as: ABOUT }
