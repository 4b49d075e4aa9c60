-- Adds the rest of the lifecycle to lake.sql. Each merge request is merged, and has an issue, a deployment and
-- a scan. Half of them also have a vulnerability and a package. All of these take the pipeline's id.

CREATE VIEW planned_changes AS
SELECT
    pipeline_id AS id, project_id, toInt64(10000 + project_id) AS namespace_id, user_id, ref, created_at, traversal_path,
    1 + cityHash64(pipeline_id, 13) % 5000 AS reviewer_id,
    lower(hex(SHA1(toString(pipeline_id)))) AS sha
FROM planned_pipelines
WHERE pipeline_id % 20 = 0;

CREATE VIEW planned_releases AS SELECT * FROM planned_changes WHERE id % 40 = 0;

TRUNCATE TABLE merge_requests;

INSERT INTO siphon_merge_requests (id, iid, title, state_id, source_branch, target_branch, source_project_id, target_project_id,
    author_id, updated_by_id, head_pipeline_id, latest_merge_request_diff_id, merged_commit_sha, created_at, traversal_path)
SELECT id, id, concat('Change ', id), 3, ref, 'main', project_id, project_id, user_id, user_id, id, id + 2,
    '\\x' || lower(hex(sha)), created_at, traversal_path
FROM planned_changes;

INSERT INTO siphon_merge_request_reviewers (id, merge_request_id, user_id, project_id, traversal_path)
SELECT id, id, reviewer_id, project_id, traversal_path FROM planned_changes;

INSERT INTO siphon_merge_request_diffs (id, merge_request_id, project_id, state, head_commit_sha, files_count, created_at, traversal_path)
SELECT change.id + push, change.id, project_id, 'collected', sha, 8, created_at, traversal_path
FROM planned_changes AS change
ARRAY JOIN range(3) AS push;

INSERT INTO siphon_merge_request_diff_files (merge_request_diff_id, relative_order, project_id, old_path, a_mode, b_mode, traversal_path)
SELECT id, place, project_id, concat('src/file-', cityHash64(merge_request_id, place) % 500, '.rs'), '100644', '100644', traversal_path
FROM siphon_merge_request_diffs
ARRAY JOIN range(8) AS place;

-- GitLab itself writes half of the notes.
INSERT INTO siphon_notes (id, note, system, noteable_type, noteable_id, author_id, project_id, namespace_id, created_at, traversal_path)
SELECT change.id + place, concat('Remark ', place, ' on ', sha), place % 2, 'MergeRequest', change.id, reviewer_id, project_id,
    namespace_id, created_at, traversal_path
FROM planned_changes AS change
ARRAY JOIN range(10) AS place;

INSERT INTO siphon_issues (id, iid, title, namespace_id, project_id, author_id, closed_by_id, created_at, traversal_path)
SELECT id, id, concat('Issue ', id), namespace_id, project_id, reviewer_id, user_id, created_at, traversal_path FROM planned_changes;

INSERT INTO siphon_merge_requests_closing_issues (id, merge_request_id, issue_id, project_id, traversal_path)
SELECT id, id, id, project_id, traversal_path FROM planned_changes;

INSERT INTO siphon_work_item_parent_links (id, work_item_id, work_item_parent_id, namespace_id, traversal_path)
SELECT id, id, id - 20, namespace_id, traversal_path FROM planned_releases;

INSERT INTO siphon_resource_state_events (id, user_id, merge_request_id, state, namespace_id, traversal_path)
SELECT id, user_id, id, if(id % 200 = 0, 5, 3), namespace_id, traversal_path FROM planned_changes;

INSERT INTO siphon_deployments (id, iid, project_id, environment_id, user_id, ref, sha, status, deployable_id, created_at, traversal_path)
SELECT id, id, project_id, project_id, user_id, 'main', sha, if(id % 100 = 0, 3, 2), id * 10, created_at, traversal_path
FROM planned_changes;

INSERT INTO siphon_deployment_merge_requests (deployment_id, merge_request_id, project_id, traversal_path)
SELECT id, id, project_id, traversal_path FROM siphon_deployments WHERE status = 2;

INSERT INTO siphon_vulnerability_scanners (id, project_id, external_id, name, traversal_path)
SELECT id, id, 'gemnasium', 'Gemnasium', traversal_path FROM project_namespace_traversal_paths FINAL;

INSERT INTO siphon_vulnerability_identifiers (id, project_id, external_type, external_id, name, traversal_path)
SELECT id, project_id, 'cve', concat('CVE-2021-', id) AS name, name, traversal_path FROM planned_changes;

INSERT INTO siphon_security_scans (id, project_id, pipeline_id, build_id, scan_type, status, created_at, traversal_path)
SELECT id, project_id, id, id * 10 - 8, 2, 1, created_at, traversal_path FROM planned_changes;

INSERT INTO siphon_security_findings (id, project_id, scan_id, scanner_id, severity, finding_data, traversal_path)
SELECT change.id + place, project_id, change.id, project_id, 4 + place % 4,
    concat('{"name":"Flaw ', place, '","description":"Found in ', sha, '","location":{"file":"src/file-', place, '.rs"}}'),
    traversal_path
FROM planned_changes AS change
ARRAY JOIN range(10) AS place;

INSERT INTO siphon_vulnerabilities (id, project_id, finding_id, author_id, title, state, severity, report_type, created_at, traversal_path)
SELECT id, project_id, id, user_id, concat('Flaw ', id), 1 + cityHash64(id, 14) % 4, 4 + cityHash64(id, 15) % 4, 1, created_at, traversal_path
FROM planned_releases;

INSERT INTO siphon_vulnerability_occurrences (id, project_id, vulnerability_id, scanner_id, primary_identifier_id, name, report_type,
    initial_pipeline_id, created_at, traversal_path)
SELECT id, project_id, id, project_id, id, concat('Flaw ', id), 1, id, created_at, traversal_path FROM planned_releases;

INSERT INTO siphon_vulnerability_occurrence_identifiers (id, occurrence_id, identifier_id, project_id, traversal_path)
SELECT id, id, id - 20, project_id, traversal_path FROM planned_releases;

INSERT INTO siphon_vulnerability_merge_request_links (id, vulnerability_id, merge_request_id, project_id, traversal_path)
SELECT id, id, id + 20, project_id, traversal_path FROM siphon_vulnerabilities WHERE state = 3;

INSERT INTO siphon_packages_packages (id, project_id, creator_id, name, version, package_type, created_at, traversal_path)
SELECT id, project_id, user_id, concat('project-', project_id), concat('1.', id, '.0'), 2, created_at, traversal_path
FROM planned_releases;

INSERT INTO siphon_packages_package_files (id, project_id, package_id, file_name, size, file_sha1, created_at, traversal_path)
SELECT id, project_id, id, concat(sha, '.tgz'), id, '\\x' || lower(hex(sha)), created_at, traversal_path FROM planned_releases;

INSERT INTO siphon_packages_build_infos (id, project_id, package_id, pipeline_id, traversal_path)
SELECT id, project_id, id, id, traversal_path FROM planned_releases;

INSERT INTO siphon_packages_package_file_build_infos (id, project_id, package_file_id, pipeline_id, traversal_path)
SELECT id, project_id, id, id, traversal_path FROM planned_releases;

INSERT INTO siphon_packages_dependencies (id, project_id, name, version_pattern, traversal_path)
SELECT id, id, 'logging', '^2.0.0', traversal_path FROM project_namespace_traversal_paths FINAL;

INSERT INTO siphon_packages_dependency_links (id, project_id, package_id, dependency_id, traversal_path)
SELECT id, project_id, id, project_id, traversal_path FROM planned_releases;

INSERT INTO siphon_sbom_component_versions (id, version) SELECT id, version FROM siphon_packages_packages;

INSERT INTO siphon_sbom_occurrences (id, project_id, component_version_id, component_name, package_manager, traversal_path)
SELECT id, project_id, id, name, 'npm', traversal_path FROM siphon_packages_packages;

INSERT INTO siphon_sbom_occurrences_vulnerabilities (id, sbom_occurrence_id, vulnerability_id, traversal_path)
SELECT id, id, id, traversal_path FROM planned_releases;

INSERT INTO siphon_container_repositories (id, project_id, name, traversal_path)
SELECT id, id, 'app', traversal_path FROM project_namespace_traversal_paths FINAL;
