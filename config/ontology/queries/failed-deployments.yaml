description: Failed deployments, latest first, with the merge requests behind each and who reviewed those

params:
  project: { type: int64, default: 0, description: "A project's id, or 0 for all projects" }
  limit: { type: int64, default: 10, description: How many deployments to list }

# GitLab links merge requests only to a deployment that succeeded, so DEPLOYED_TO alone would find few. A merge
# request is also behind one if the deployment's pipeline, or one above it, ran for it or for its merged commit.
#
# A WITH query runs again wherever it is named, so two costly ones are kept as arrays, which are computed once.
sql: |
  WITH RECURSIVE
    failed AS (
      SELECT id, traversal_path, project_id, environment_id, deployable_id, sha FROM gl_deployment
      WHERE status = 'failed' AND ({project:Int64} = 0 OR (traversal_path, id) IN (
        SELECT traversal_path, source_id FROM gl_edge_in_project
        WHERE source_kind = 'Deployment' AND target_id = {project:Int64}
      ))
      ORDER BY id DESC
      LIMIT {limit:UInt64}
    ),
    above AS (
      SELECT failed.id AS deployment_id, [job.pipeline_id] AS chain
      FROM (
        SELECT id, assumeNotNull(pipeline_id) AS pipeline_id FROM gl_job
        WHERE (traversal_path, id) IN (SELECT traversal_path, assumeNotNull(deployable_id) FROM failed)
      ) AS job
      INNER JOIN failed ON failed.deployable_id = job.id
      UNION ALL
      SELECT above.deployment_id, arrayPushFront(above.chain, edge.target_id)
      FROM gl_edge_child_of AS edge
      INNER JOIN above ON above.chain[1] = edge.source_id
      WHERE NOT has(above.chain, edge.target_id)
    ),
    (SELECT groupUniqArray((deployment_id, chain[1])) FROM above) AS all_runs,
    runs AS (SELECT run.1 AS deployment_id, run.2 AS pipeline_id FROM (SELECT arrayJoin(all_runs) AS run)),
    commits AS (
      SELECT id AS deployment_id, traversal_path, project_id, sha FROM failed
      UNION ALL
      SELECT runs.deployment_id, pipeline.traversal_path, pipeline.project_id, pipeline.sha
      FROM (
        SELECT id, traversal_path, project_id, sha FROM gl_pipeline
        WHERE (traversal_path, id) IN (
          SELECT traversal_path, source_id FROM gl_edge_in_project
          WHERE source_kind = 'Pipeline' AND source_id IN (SELECT pipeline_id FROM runs)
        )
      ) AS pipeline
      INNER JOIN runs ON runs.pipeline_id = pipeline.id
    ),
    links AS (
      SELECT runs.deployment_id AS deployment_id, edge.source_id AS request_id
      FROM (
        SELECT source_id, target_id FROM gl_edge
        WHERE relationship_kind IN ('TRIGGERED', 'HAS_HEAD_PIPELINE') AND source_kind = 'MergeRequest'
          AND target_id IN (SELECT pipeline_id FROM runs)
      ) AS edge
      INNER JOIN runs ON runs.pipeline_id = edge.target_id
      UNION ALL
      SELECT commits.deployment_id, request.id
      FROM (
        SELECT id, project_id, merged_commit_sha FROM gl_merge_request
        WHERE traversal_path IN (SELECT traversal_path FROM commits)
      ) AS request
      INNER JOIN commits ON commits.project_id = request.project_id AND commits.sha = request.merged_commit_sha
      UNION ALL
      SELECT target_id, source_id FROM gl_edge_deployed_to
      WHERE (traversal_path, target_id) IN (SELECT traversal_path, id FROM failed)
    ),
    (SELECT groupUniqArray((deployment_id, request_id)) FROM links) AS pairs,
    behind AS (SELECT pair.1 AS deployment_id, pair.2 AS request_id FROM (SELECT arrayJoin(pairs) AS pair)),
    roles AS (
      SELECT relationship_kind, source_id, target_id FROM gl_edge
      WHERE relationship_kind IN ('AUTHORED', 'REVIEWER', 'APPROVED') AND target_kind = 'MergeRequest'
        AND target_id IN (SELECT request_id FROM behind)
    ),
    people AS (
      SELECT roles.target_id AS request_id,
        anyIf(user.username, roles.relationship_kind = 'AUTHORED') AS author,
        arraySort(groupUniqArrayIf(user.username, roles.relationship_kind = 'REVIEWER')) AS reviewers,
        arraySort(groupUniqArrayIf(user.username, roles.relationship_kind = 'APPROVED')) AS approvers
      FROM (SELECT id, username FROM gl_user WHERE id IN (SELECT source_id FROM roles)) AS user
      INNER JOIN roles ON roles.source_id = user.id
      GROUP BY request_id
    )
  SELECT
    failed.id AS deployment_id,
    project.name AS project,
    environment.name AS environment,
    link.request_id AS merge_request_id,
    link.title AS title,
    people.author AS author,
    people.reviewers AS reviewers,
    people.approvers AS approvers
  FROM failed
  LEFT JOIN (SELECT id, name FROM gl_project) AS project ON project.id = failed.project_id
  LEFT JOIN (
    SELECT id, name FROM gl_environment WHERE traversal_path IN (SELECT traversal_path FROM failed)
  ) AS environment ON environment.id = failed.environment_id
  LEFT JOIN (
    SELECT behind.deployment_id AS deployment_id, toNullable(request.id) AS request_id, request.title AS title
    FROM (
      SELECT id, title FROM gl_merge_request
      WHERE (traversal_path, id) IN (
        SELECT traversal_path, source_id FROM gl_edge_in_project
        WHERE source_kind = 'MergeRequest' AND source_id IN (SELECT request_id FROM behind)
      )
    ) AS request
    INNER JOIN behind ON behind.request_id = request.id
  ) AS link ON link.deployment_id = failed.id
  LEFT JOIN people ON people.request_id = link.request_id
  ORDER BY deployment_id DESC, merge_request_id
