-- What Siphon would replicate when project 2 moves from shop/services to weather, in organization 2.

INSERT INTO siphon_namespaces (id, type, name, path, parent_id, traversal_ids, organization_id) VALUES
    (102, 'Project', 'payments', 'payments', 20, [20, 102], 2);

INSERT INTO siphon_projects (id, name, path, namespace_id, project_namespace_id, creator_id, organization_id) VALUES
    (2, 'payments', 'payments', 20, 102, 1, 2);

INSERT INTO siphon_routes (id, source_type, source_id, namespace_id, path, traversal_path) VALUES
    (102, 'Project', 2, 102, 'weather/payments', '2/20/102/');
