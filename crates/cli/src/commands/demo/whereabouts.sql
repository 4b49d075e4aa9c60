SELECT kind, traversal_path, count() AS rows
FROM
(
    SELECT 1 AS place, 'graph: Project ' || ifNull(full_path, '') AS kind, traversal_path FROM gl_project
    UNION ALL SELECT 2, 'graph: Pipeline', traversal_path FROM gl_pipeline
    UNION ALL SELECT 3, 'graph: Job', traversal_path FROM gl_job
    UNION ALL SELECT 4, 'graph: edges', traversal_path FROM gl_edge
    UNION ALL SELECT 5, 'lake: siphon_p_ci_builds', traversal_path FROM {lake:Identifier}.siphon_p_ci_builds
)
WHERE endsWith(traversal_path, '/102/')
GROUP BY place, kind, traversal_path
ORDER BY place, traversal_path
