# A task's own column yields these too.
etl:
  - &assignments
    source: assignments
    version: version
    watermark: arrived
    deleted: deleted
    from: { id: work_id, type: Task }
    to: { id: user_id, type: User }
  - <<: *assignments
    source: handovers
    from: { id: task_id, type: Task }
