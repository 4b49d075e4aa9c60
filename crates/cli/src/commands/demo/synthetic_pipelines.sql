-- Fills the tables of siphon.sql with synthetic projects and their pipelines. Chance is a hash of a row's
-- number with a fixed seed, so every run gives the same lake.

INSERT INTO siphon_users (id, username, name, organization_id)
SELECT number + 1 AS id, concat('developer-', id), concat('Developer ', id), 1 + intDiv(number, 6)
FROM numbers(12);

INSERT INTO siphon_namespaces (id, type, name, path, parent_id, traversal_ids, organization_id, owner_id) VALUES
    (10, 'Group', 'Shop', 'shop', NULL, [10], 1, 1),
    (11, 'Group', 'Services', 'services', 10, [10, 11], 1, NULL),
    (20, 'Group', 'Weather', 'weather', NULL, [20], 2, 7);

INSERT INTO siphon_namespaces (id, type, name, path, parent_id, traversal_ids, organization_id) VALUES
    (101, 'Project', 'storefront', 'storefront', 10, [10, 101], 1),
    (102, 'Project', 'payments', 'payments', 11, [10, 11, 102], 1),
    (103, 'Project', 'shop-releases', 'shop-releases', 11, [10, 11, 103], 1),
    (104, 'Project', 'forecast', 'forecast', 20, [20, 104], 2),
    (105, 'Project', 'sensors', 'sensors', 20, [20, 105], 2),
    (106, 'Project', 'weather-releases', 'weather-releases', 20, [20, 106], 2);

INSERT INTO siphon_projects (id, name, path, namespace_id, project_namespace_id, creator_id, organization_id)
SELECT id - 100, name, path, parent_id, id, 6 * organization_id - 5, organization_id
FROM siphon_namespaces
WHERE type = 'Project';

INSERT INTO siphon_routes (id, source_type, source_id, namespace_id, path, traversal_path)
WITH (SELECT mapFromArrays(groupArray(id), groupArray(path)) FROM siphon_namespaces) AS segments
SELECT
    id, if(type = 'Group', 'Namespace', type), if(type = 'Group', id, id - 100), id,
    arrayStringConcat(arrayMap(ancestor -> segments[ancestor], traversal_ids), '/'),
    concat(organization_id, '/', arrayStringConcat(traversal_ids, '/'), '/')
FROM siphon_namespaces;

-- Tables without a path in their column list are stored under 0/, and the indexer finds their owner.
INSERT INTO siphon_members (id, user_id, source_type, source_id, member_namespace_id, access_level)
SELECT id, id, 'Namespace', 10 * organization_id, 10 * organization_id, if(id % 6 = 1, 50, 30)
FROM siphon_users;

INSERT INTO siphon_ci_runners (id, runner_type, description, organization_id) VALUES
    (1, 1, 'shared-small', NULL),
    (2, 1, 'shared-large', NULL),
    (3, 2, 'shop-builder', 1),
    (4, 2, 'weather-builder', 2),
    (5, 3, 'shop-deployer', 1),
    (6, 3, 'weather-deployer', 2);

INSERT INTO siphon_ci_runner_namespaces (id, runner_id, namespace_id) VALUES (1, 3, 10), (2, 4, 20);

INSERT INTO siphon_ci_runner_projects (id, runner_id, project_id)
SELECT id, 4 + organization_id, id FROM siphon_projects;

INSERT INTO siphon_environments (id, project_id, name, slug, tier)
SELECT id, id, 'production', 'production', 0 FROM siphon_projects;

-- Each push starts a pipeline (place 1). Some supersede an earlier one (place 0). Some start a child
-- (place 2), and some of those a release in another project (place 3).
CREATE VIEW synthetic_pipelines AS
WITH
    2026 AS seed,
    cityHash64(seed, 'superseded', push) % 12 = 0 AS supersedes,
    multiIf(push % 10 = 9, 3, push % 5 = 4, 2, 1) AS last_place,
    1 + cityHash64(seed, 'organization', push) % 2 AS organization
SELECT
    intDiv(number, 4) AS push,
    number % 4 AS place,
    1000 + number AS id,
    organization AS organization_id,
    3 * organization - if(place = 3, 0, 1 + cityHash64(seed, 'project', push) % 2) AS project_id,
    6 * organization - cityHash64(seed, 'user', push) % 6 AS user_id,
    if(supersedes AND place < 3, concat('feature-', push), 'main') AS ref,
    left(lower(hex(sipHash128(seed, push, place = 0)) || hex(sipHash128(push, seed))), 40) AS sha,
    place BETWEEN 1 AND last_place - 1 AS has_child,
    multiIf(
        place = 0, 'canceled',
        NOT has_child AND cityHash64(seed, 'failure', id) % 9 = 0, 'failed',
        'success'
    ) AS status,
    status = 'failed' AND cityHash64(seed, 'stage', id) % 3 = 0 AS fails_to_deploy,
    if(place = 0, id + 1, NULL) AS auto_canceled_by_id,
    30 + cityHash64(seed, 'compile', id) % 150 AS compile_seconds,
    -- The product of two draws gives most tests a short time, and a few a long one.
    if(place = 0, 15, 40 + intDiv((cityHash64(seed, 'unit', id) % 999) * (cityHash64(seed, 'load', id) % 999), 999)) AS unit_seconds,
    if(place = 0, 15, 20 + cityHash64(seed, 'lint', id) % 60) AS lint_seconds,
    multiIf(status != 'success' AND NOT fails_to_deploy, 0, has_child, 1, 10 + cityHash64(seed, 'deploy', id) % 80) AS deploy_seconds,
    compile_seconds + greatest(unit_seconds, lint_seconds) + deploy_seconds AS duration
FROM numbers(4 * 2000)
WHERE place <= last_place AND (place > 0 OR supersedes);

-- The pipelines of one push follow each other.
CREATE VIEW synthetic_runs AS
SELECT
    run.*,
    paths.traversal_path AS traversal_path,
    toDateTime64('2026-01-05 00:00:00', 6, 'UTC') + toIntervalHour(push)
        + toIntervalSecond(sum(duration) OVER (PARTITION BY push ORDER BY place) - duration) AS started_at
FROM synthetic_pipelines AS run
INNER JOIN project_namespace_traversal_paths AS paths FINAL ON paths.id = toInt64(run.project_id);

INSERT INTO siphon_p_ci_pipelines (
    id, iid, project_id, user_id, ref, tag, sha, status, source, duration, auto_canceled_by_id,
    created_at, started_at, finished_at, traversal_path
)
SELECT
    id, row_number() OVER (PARTITION BY project_id ORDER BY id), project_id, user_id, ref, false, sha, status,
    [1, 1, 12, 7][place + 1], duration, auto_canceled_by_id,
    started_at, started_at, started_at + toIntervalSecond(duration), traversal_path
FROM synthetic_runs;

INSERT INTO siphon_p_ci_stages (id, project_id, pipeline_id, name, position, status, created_at, traversal_path)
SELECT
    10 * id + position, project_id, id, ['build', 'test', 'deploy'][position + 1], position,
    multiIf(position = 0 OR status = 'success', 3, status = 'canceled', 5, fails_to_deploy, position + 2, position = 1, 4, 6),
    started_at, traversal_path
FROM synthetic_runs
ARRAY JOIN [0, 1, 2] AS position;

INSERT INTO siphon_p_ci_builds (
    id, project_id, commit_id, stage_id, user_id, ref, tag, `when`, type, name, status, failure_reason,
    environment, runner_id, auto_canceled_by_id, created_at, started_at, finished_at, traversal_path
)
WITH
    step = 4 AND has_child AS is_bridge,
    [compile_seconds, unit_seconds, lint_seconds, deploy_seconds][step] AS seconds,
    [0, compile_seconds, compile_seconds, duration - deploy_seconds][step] AS wait,
    if(seconds = 0, NULL, started_at + toIntervalSecond(wait)) AS began,
    multiIf(
        step = 1 OR status = 'success', 'success',
        status = 'canceled', 'canceled',
        fails_to_deploy, if(step = 4, 'failed', 'success'),
        ['success', 'failed', 'success', 'skipped'][step]
    ) AS outcome
SELECT
    10 * id + step, project_id, id, 10 * id + [0, 1, 1, 2][step], user_id, ref, false, 'on_success',
    if(is_bridge, 'Ci::Bridge', 'Ci::Build'),
    if(is_bridge, ['run-child', 'release'][place], ['compile', 'unit-tests', 'lint', 'deploy'][step]),
    outcome,
    if(outcome = 'failed', 1, NULL),
    if(step = 4 AND NOT is_bridge, 'production', ''),
    multiIf(
        is_bridge OR seconds = 0, NULL,
        step = 4, 4 + organization_id,
        [1, 2, 2 + organization_id][1 + cityHash64(id, step) % 3]
    ),
    if(outcome = 'canceled', auto_canceled_by_id, NULL),
    started_at, began, began + toIntervalSecond(seconds), traversal_path
FROM synthetic_runs
ARRAY JOIN [1, 2, 3, 4] AS step;

INSERT INTO siphon_p_ci_builds_metadata (id, build_id, project_id, timeout, timeout_source, interruptible, traversal_path)
SELECT 500000 + id, id, project_id, 3600, 2, true, traversal_path
FROM siphon_p_ci_builds
WHERE type = 'Ci::Build';

INSERT INTO siphon_ci_sources_pipelines (
    id, pipeline_id, project_id, source_pipeline_id, source_project_id, source_job_id, traversal_path
)
SELECT child.id, child.id, child.project_id, bridge.commit_id, bridge.project_id, bridge.id, child.traversal_path
FROM siphon_p_ci_pipelines AS child
INNER JOIN siphon_p_ci_builds AS bridge ON bridge.commit_id = child.id - 1
WHERE bridge.type = 'Ci::Bridge';

INSERT INTO siphon_deployments (
    id, iid, project_id, environment_id, user_id, ref, sha, status, deployable_id, created_at, finished_at, traversal_path
)
SELECT
    id, row_number() OVER (PARTITION BY project_id ORDER BY id), project_id, project_id, user_id, ref, sha,
    if(fails_to_deploy, 3, 2), 10 * id + 4, started_at, started_at + toIntervalSecond(duration), traversal_path
FROM synthetic_runs
WHERE (status = 'success' OR fails_to_deploy) AND NOT has_child;

DROP VIEW synthetic_runs;
DROP VIEW synthetic_pipelines;
