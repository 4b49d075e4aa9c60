-- Adds the rest of the lifecycle to the synthetic pipelines: plans, reviews, scans and packages.

INSERT INTO siphon_namespace_details (namespace_id, description) VALUES (10, 'An online shop'), (20, 'Weather forecasts');

INSERT INTO siphon_labels (id, title, color, group_id) VALUES (1, 'bug', '#cc3333', 10), (2, 'bug', '#cc3333', 20);

INSERT INTO siphon_milestones (id, iid, title, group_id) VALUES (1, 1, 'Spring', 10), (2, 1, 'Spring', 20);

-- Each push that was not superseded has a merge request, which takes the id of the push's pipeline. So do its
-- issue, its diff and its other rows.
CREATE VIEW synthetic_changes AS
SELECT
    id, iid, project_id, assumeNotNull(sha) AS sha, status, created_at, traversal_path,
    assumeNotNull(user_id) AS author_id,
    100 + project_id AS namespace_id,
    1 + intDiv(project_id - 1, 3) AS organization_id,
    -- Two others of the author's organization.
    arrayMap(step -> 6 * organization_id - (step - author_id + 12) % 6, [1, 2 + id % 3]) AS reviewers,
    ['search', 'checkout', 'login', 'export', 'cache'][1 + cityHash64(id, 'area') % 5] AS area,
    ['Speed up ', 'Fix ', 'Test ', 'Simplify '][1 + cityHash64(id, 'verb') % 4] || area AS title,
    intDiv(id, 4) AS push
FROM siphon_p_ci_pipelines
WHERE source = 1 AND status != 'canceled';

INSERT INTO siphon_issues (
    id, iid, title, state_id, namespace_id, project_id, author_id, closed_by_id, milestone_id, created_at, traversal_path
)
SELECT id, iid, title, 2, namespace_id, project_id, reviewers[1], author_id, organization_id, created_at - 86400, traversal_path
FROM synthetic_changes
WHERE push % 4 = 0;

INSERT INTO siphon_issues (id, iid, title, work_item_type_id, namespace_id, author_id) VALUES
    (1, 1, 'A faster shop', 8, 10, 1), (2, 1, 'Better forecasts', 8, 20, 7);

INSERT INTO siphon_work_item_parent_links (id, work_item_id, work_item_parent_id, namespace_id)
SELECT id, id, milestone_id, namespace_id FROM work_items WHERE project_id IS NOT NULL;

INSERT INTO siphon_issue_assignees (issue_id, user_id, namespace_id)
SELECT id, closed_by_id, namespace_id FROM work_items WHERE project_id IS NOT NULL;

INSERT INTO siphon_issue_links (id, source_id, target_id, namespace_id)
SELECT min(id), min(id), max(id), namespace_id FROM work_items WHERE project_id IS NOT NULL GROUP BY namespace_id;

INSERT INTO siphon_label_links (id, label_id, target_type, target_id, namespace_id)
SELECT id, organization_id, 'MergeRequest', id, namespace_id FROM synthetic_changes WHERE startsWith(title, 'Fix');

INSERT INTO siphon_merge_requests (
    id, iid, title, state_id, source_branch, target_branch, source_project_id, target_project_id, author_id,
    updated_by_id, last_edited_by_id, milestone_id, head_pipeline_id, latest_merge_request_diff_id, merged_commit_sha,
    created_at, traversal_path
)
SELECT
    id, iid, title, 3, concat(area, '-', iid), 'main', project_id, project_id, author_id,
    author_id, if(push % 5 = 0, author_id, NULL), organization_id, id, id, '\\x' || lower(hex(sha)),
    created_at - 7200, traversal_path
FROM synthetic_changes;

INSERT INTO siphon_merge_request_metrics (id, merge_request_id, merged_at, merged_by_id, traversal_path)
SELECT id, id, created_at, reviewers[1], traversal_path FROM synthetic_changes;

INSERT INTO siphon_merge_request_reviewers (id, merge_request_id, user_id, project_id)
SELECT 2 * id + place, id, reviewers[place], project_id FROM synthetic_changes ARRAY JOIN [1, 2] AS place;

INSERT INTO siphon_approvals (id, merge_request_id, user_id, project_id)
SELECT id, id, reviewers[1], project_id FROM synthetic_changes;

INSERT INTO siphon_notes (id, note, noteable_type, noteable_id, author_id, project_id, namespace_id)
SELECT id, 'Looks good.', 'MergeRequest', id, reviewers[1], project_id, namespace_id FROM synthetic_changes;

INSERT INTO siphon_resource_state_events (id, user_id, merge_request_id, state, namespace_id)
SELECT id, author_id, id, 5, namespace_id FROM synthetic_changes WHERE push % 50 = 0;

INSERT INTO siphon_merge_requests_closing_issues (id, merge_request_id, issue_id, project_id)
SELECT id, id, id, project_id FROM synthetic_changes WHERE push % 4 = 0;

INSERT INTO siphon_merge_request_diffs (id, merge_request_id, project_id, state, head_commit_sha, files_count, created_at)
SELECT id, id, project_id, 'collected', sha, 2, created_at - 7200 FROM synthetic_changes;

INSERT INTO siphon_merge_request_diff_files (merge_request_diff_id, relative_order, project_id, old_path)
SELECT id, place, project_id, concat(['src/', 'tests/'][place + 1], area, '.rs')
FROM synthetic_changes
ARRAY JOIN [0, 1] AS place;

INSERT INTO siphon_deployment_merge_requests (deployment_id, merge_request_id, project_id)
SELECT id, id, project_id FROM siphon_deployments WHERE status = 2 AND id IN (SELECT id FROM synthetic_changes);

INSERT INTO siphon_environments (id, project_id, name, slug, state, tier, merge_request_id)
SELECT id, project_id, concat('review/', area, '-', iid) AS name, name, 'stopped', 3, id
FROM synthetic_changes
WHERE push % 100 = 0;

INSERT INTO siphon_vulnerability_scanners (id, project_id, external_id, name)
SELECT id, id, 'gemnasium', 'Gemnasium' FROM siphon_projects;

INSERT INTO siphon_vulnerability_identifiers (id, project_id, external_type, external_id, name)
SELECT id, id, 'cwe', '20', 'CWE-20' FROM siphon_projects;

-- The lint job of some pipelines also scans, and one scan in four finds something.
INSERT INTO siphon_security_scans (id, project_id, pipeline_id, build_id, scan_type, status)
SELECT id, project_id, id, 10 * id + 3, 2, 1 FROM synthetic_changes WHERE push % 10 = 0;

CREATE VIEW synthetic_flaws AS
SELECT *, 'Unchecked input in ' || area AS flaw, 4 + cityHash64(id, 'severity') % 4 AS severity, 1 + intDiv(push, 40) % 4 AS state
FROM synthetic_changes
WHERE push % 40 = 0;

INSERT INTO siphon_security_findings (id, project_id, scan_id, scanner_id, severity, finding_data)
SELECT id, project_id, id, project_id, severity, toJSONString(map('name', flaw)) FROM synthetic_flaws;

INSERT INTO siphon_vulnerability_occurrences (
    id, project_id, vulnerability_id, scanner_id, primary_identifier_id, name, severity, report_type,
    initial_pipeline_id, latest_pipeline_id
)
SELECT id, project_id, id, project_id, project_id, flaw, severity, 1, id, id FROM synthetic_flaws;

INSERT INTO siphon_vulnerabilities (
    id, project_id, finding_id, author_id, title, severity, report_type, state, dismissed_by_id, resolved_by_id, confirmed_by_id
)
SELECT
    id, project_id, id, author_id, flaw, severity, 1, state,
    if(state = 2, reviewers[1], NULL), if(state = 3, reviewers[1], NULL), if(state = 4, reviewers[1], NULL)
FROM synthetic_flaws;

-- The project's next merge request fixed each one that is resolved.
INSERT INTO siphon_vulnerability_merge_request_links (id, vulnerability_id, merge_request_id, project_id)
SELECT flaw.id, flaw.id, later.id, flaw.project_id
FROM synthetic_flaws AS flaw
ASOF INNER JOIN synthetic_changes AS later ON later.project_id = flaw.project_id AND later.id > flaw.id
WHERE flaw.state = 3;

INSERT INTO siphon_packages_packages (id, project_id, creator_id, name, version, package_type)
SELECT change.id, project_id, author_id, project.name, concat('1.', iid, '.0'), 2
FROM synthetic_changes AS change
INNER JOIN siphon_projects AS project ON project.id = project_id
WHERE status = 'success' AND push % 20 = 0;

INSERT INTO siphon_packages_build_infos (id, project_id, package_id, pipeline_id)
SELECT id, project_id, id, id FROM siphon_packages_packages;

INSERT INTO siphon_packages_package_files (id, project_id, package_id, file_name, size, file_sha256)
SELECT id, project_id, id, concat(name, '-', version, '.tgz') AS file, 40000 + id, '\\x' || lower(hex(lower(hex(SHA256(file)))))
FROM siphon_packages_packages;

INSERT INTO siphon_packages_package_file_build_infos (id, project_id, package_file_id, pipeline_id)
SELECT id, project_id, id, id FROM siphon_packages_packages;

INSERT INTO siphon_packages_dependencies (id, project_id, name, version_pattern)
SELECT id, id, 'logging', '^2.0.0' FROM siphon_projects;

INSERT INTO siphon_packages_dependency_links (id, project_id, package_id, dependency_id)
SELECT id, project_id, id, project_id FROM siphon_packages_packages;

INSERT INTO siphon_sbom_component_versions (id, version) SELECT id, version FROM siphon_packages_packages;

INSERT INTO siphon_sbom_occurrences (id, project_id, component_version_id, component_name, package_manager)
SELECT id, project_id, id, name, 'npm' FROM siphon_packages_packages;

INSERT INTO siphon_sbom_occurrences_vulnerabilities (id, sbom_occurrence_id, vulnerability_id)
SELECT id, id, id FROM siphon_vulnerabilities WHERE id IN (SELECT id FROM siphon_sbom_occurrences);

INSERT INTO siphon_container_repositories (id, project_id, name) SELECT id, id, 'app' FROM siphon_projects;

DROP VIEW synthetic_flaws;
DROP VIEW synthetic_changes;
