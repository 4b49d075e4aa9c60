//! `init --from`, and runs that read PostgreSQL. `.ci/postgres` starts the server that they need.

use std::path::Path;
use std::process::Command;

use url::Url;

use super::{lines, read};
use crate::support::{Outcome, Sandbox, assert_mentions, bare_command, run, unique_database};

/// It needs quoting in a URL, in ClickHouse's SQL and in a connection string.
const PASSWORD: &str = r"s3same @/'\ x";

/// A database of its own, and a user of the same name who may only read it.
struct Database {
    name: String,
    as_owner: Url,
}

impl Database {
    fn new(schema: &str) -> Self {
        let server = std::env::var("ONTOGRAPH_TEST_POSTGRES").expect("run this with .ci/postgres");
        let mut new = Self { name: unique_database("shop"), as_owner: server.parse().unwrap() };
        let name = &new.name;
        new.execute(&format!("CREATE DATABASE {name}"));
        new.execute(&format!(
            "CREATE USER {name} PASSWORD $${PASSWORD}$$ IN ROLE pg_read_all_data"
        ));
        new.as_owner.set_path(name);
        new.execute(schema);
        new
    }

    fn execute(&self, sql: &str) {
        run(Command::new("psql").args(["-X", "-c", sql, self.as_owner.as_str()])).success();
    }

    fn url(&self, password: Option<&str>) -> String {
        let mut url = self.as_owner.clone();
        url.set_username(&self.name).unwrap();
        url.set_password(password).unwrap();
        url.into()
    }
}

fn discreet(command: &mut Command) -> Outcome {
    let outcome = run(command);
    assert!(!format!("{outcome:?}").contains("s3same"), "{outcome:?}");
    outcome
}

/// Each node under a name that the test can spell, which for a hashed id is its key.
const EDGES: &str = "
    WITH (SELECT mapFromArrays(groupArray(id), groupArray(name)) FROM (
        SELECT id, concat(aisle, place) AS name FROM gl_shelf
        UNION ALL SELECT id, 'grant' FROM gl_grant UNION ALL SELECT id, 'token' FROM gl_access_token
        UNION ALL SELECT id, sku FROM gl_item UNION ALL SELECT id, 'session' FROM gl_session)) AS names
    SELECT traversal_path, if(mapContains(names, source_id), names[source_id], toString(source_id)),
        relationship_kind, target_kind,
        if(mapContains(names, target_id), names[target_id], toString(target_id))
    FROM gl_edge";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_url_becomes_a_graph_that_follows_the_database() {
    let (database, sandbox) = (Database::new(include_str!("shop.sql")), Sandbox::new());
    let ontograph =
        |arguments: &[&str]| discreet(sandbox.command(arguments).env("PGPASSWORD", PASSWORD));
    let rows = |query: &str| lines(&ontograph(&["sql", "--format", "tsv", query]).success());

    // Row security spares a table's owner, unless it is forced.
    database.execute(&format!(
        "ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY everyone ON notes USING (true);
         ALTER TABLE carts ENABLE ROW LEVEL SECURITY, OWNER TO {0};
         ALTER TABLE audit ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, OWNER TO {0}",
        database.name
    ));
    let drafted = ontograph(&["init", "--from", &database.url(None), "."]);
    assert_mentions(
        &drafted.stderr,
        &[
            "`buyers`: it is a view",
            "`odd\"name`",
            "`routes`: no key",
            "`hits`: no key was found; give it a primary key",
            "`audit`: no key",
            "row security on `notes`",
            "row security on `audit`",
            "types: 14,",
        ],
    );
    assert_eq!(drafted.stderr.matches("BYPASSRLS").count(), 2, "{}", drafted.stderr);
    drafted.success();
    let checked = ontograph(&["check"]);
    assert_eq!((checked.code, checked.stderr.as_str()), (Some(0), ""));
    ontograph(&["index"]).success();
    let mut edges = vec![
        "0/ 1 CART_HAS_USER User 7",
        "0/ 1 NOTE_HAS_SUBJECT_USER User 7",
        "0/ 1 POST_HAS_USER User 7",
        "0/ 2 NOTE_HAS_SUBJECT_ORDER Order 7",
        "0/ 200 INVOICE_HAS_ORDER Order 200",
        "0/ 7 A_PROFILE_HAS_USER User 7",
        "0/ S2 HOLDING Shelf A2",
        "0/ grant GRANT_HAS_BEARER_OF AccessToken token",
        "0/ session SESSION_HAS_USER User 8",
        "1/ 7 ORDER_HAS_BUYER User 8",
        "1/ 7 ORDER_HAS_CLERK User 7",
        "1/ 7 ORDER_HAS_SHELF Shelf A2",
        "1/ 7 ORDER_HAS_TENANT Tenant 1",
        "1/ 7 USER_HAS_TENANT Tenant 1",
        "2/ 200 ORDER_HAS_CLERK User 8",
        "2/ 200 ORDER_HAS_TENANT Tenant 2",
        "2/ 8 USER_HAS_BOSS User 7",
        "2/ 8 USER_HAS_TENANT Tenant 2",
    ];
    assert_eq!(rows(EDGES), edges);
    assert_mentions(
        read(&sandbox, "ontology/nodes/user.yaml"),
        &[
            r#"description: "Who \"logs in\".\u000aOne row each""#,
            r#"email: { type: string, description: "Where: we write" }"#,
            "# Left out `password_hash`, which looks like a secret.",
        ],
    );
    assert_mentions(
        read(&sandbox, "ontology/nodes/tenant.yaml"),
        &[r#"type: enum, values: { 1: trial, 2: free, 3: "it's paid" }"#, "tenant_column: id"],
    );
    assert_eq!(
        rows("SELECT id, order_id IS NULL, version, is_deleted FROM gl_post"),
        ["1 1 1 true"]
    );
    sandbox.write(
        "scenarios/first.yaml",
        "lake: tables.sql\nsteps:\n  - insert: { posts: [{ id: 1, _version: 1, is_deleted: true }] }\n  \
         - index:\n  - expect: { nodes: { Post: 1 } }",
    );
    ontograph(&["test"]).success();
    let tables = rows("SELECT name FROM system.tables WHERE database = currentDatabase()");
    let dump = |table: &String| format!("SELECT formatRow('TSV', *) FROM `{table}`");
    let stored = rows(&tables.iter().map(dump).collect::<Vec<_>>().join(" UNION ALL ")).concat();
    assert!(stored.contains("ann@a") && !stored.contains("hush-"), "{stored}");

    // The server still has the old password and the old columns.
    database.execute(&format!(
        "UPDATE orders SET buyer = 'ann@a' WHERE id = 7; DELETE FROM orders WHERE id = 200;
         ALTER TABLE notes ALTER subject_id TYPE text; DROP VIEW buyers;
         ALTER USER {} PASSWORD 'new'",
        database.name
    ));
    assert_mentions(ontograph(&["index"]).failure(1), &["wrong password"]);
    sandbox.write("password", "new\n");
    ontograph(&["index", "--postgres-password-file", "password"]).success();
    edges.retain(|edge| !edge.contains("200"));
    edges[8] = "1/ 7 ORDER_HAS_BUYER User 7";
    assert_eq!(rows(EDGES), edges);

    database.execute("ALTER TABLE access_tokens ENABLE ROW LEVEL SECURITY; DROP TABLE visits");
    let findings = ontograph(&["doctor", "--postgres-password-file", "password"]).stdout;
    assert_mentions(
        &findings,
        &["`access_tokens` is empty", "BYPASSRLS", "create it in PostgreSQL"],
    );
    assert!(!findings.contains("replicator") && !findings.contains("load it"), "{findings}");
}

/// PostgreSQL finds each of these references, though none is spelled as its key is.
const SPELLINGS: &str = "
    CREATE EXTENSION citext;
    CREATE DOMAIN address AS citext;
    CREATE TABLE authors (handle citext PRIMARY KEY, number int, email address UNIQUE, UNIQUE (number, email));
    CREATE TABLE lands (code char(3) PRIMARY KEY, number int);
    CREATE TABLE books (
        id int PRIMARY KEY, writer citext REFERENCES authors, editor citext REFERENCES authors (email),
        land varchar(5) REFERENCES lands, rank int, contact citext,
        FOREIGN KEY (rank, contact) REFERENCES authors (number, email));
    CREATE TABLE likes (handle citext REFERENCES authors, book int REFERENCES books, PRIMARY KEY (handle, book));
    INSERT INTO authors VALUES ('Ann', 1, 'Ann@a'), ('Bob', 2, 'bob@b');
    INSERT INTO lands VALUES ('NO', 3), (E'NO\\t', 4);
    INSERT INTO books VALUES (7, 'aNN', 'BOB@b', 'NO  ', 1, 'ann@A'), (8, NULL, NULL, E'NO\\t ', 1, NULL);
    INSERT INTO likes VALUES ('BOB', 7);";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_foreign_key_overlooks_what_the_database_overlooks() {
    let (database, sandbox) = (Database::new(SPELLINGS), Sandbox::new());
    let ontograph =
        |arguments: &[&str]| run(sandbox.command(arguments).env("PGPASSWORD", PASSWORD)).success();
    ontograph(&["init", "--from", &database.url(None), "."]);
    ontograph(&["index"]);
    let edges = "
        WITH (SELECT mapFromArrays(groupArray(id), groupArray(toInt64(ifNull(number, 0)))) FROM (
            SELECT id, number FROM gl_author UNION ALL SELECT id, number FROM gl_land
            UNION ALL SELECT id, id FROM gl_book)) AS numbers
        SELECT numbers[source_id], relationship_kind, numbers[target_id] FROM gl_edge";
    assert_eq!(
        lines(&ontograph(&["sql", "--format", "tsv", edges])),
        [
            "2 LIKE 7",
            "7 BOOK_HAS_AUTHOR 1",
            "7 BOOK_HAS_EDITOR 2",
            "7 BOOK_HAS_LAND 3",
            "7 BOOK_HAS_WRITER 1",
            "8 BOOK_HAS_LAND 4",
        ]
    );
}

const NAMESAKES: &str = "
    CREATE SCHEMA billing;
    CREATE TABLE tenants (id int PRIMARY KEY, slug text NOT NULL UNIQUE);
    CREATE TABLE users (salary int, id int PRIMARY KEY, tenant_id text REFERENCES tenants (slug));
    CREATE TABLE comments (id int PRIMARY KEY, user_id int);
    CREATE TABLE billing.users (id int PRIMARY KEY);
    CREATE TABLE billing.bills (id int PRIMARY KEY, user_id int);
    CREATE TABLE lines (order_no int, id int, PRIMARY KEY (order_no, id));
    INSERT INTO tenants VALUES (5, 'acme'), (6, 'other');
    INSERT INTO users VALUES (9, 1, 'acme'); INSERT INTO billing.users VALUES (1);
    INSERT INTO comments VALUES (2, 1); INSERT INTO billing.bills VALUES (3, 1);";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_draft_keeps_to_a_table_s_own_schema_and_to_the_granted_columns() {
    let (database, project) = (Database::new(NAMESAKES), tempfile::tempdir().unwrap());
    database.execute(&format!(
        "REVOKE pg_read_all_data FROM {0}; GRANT USAGE ON SCHEMA billing TO {0};
         GRANT SELECT ON tenants, comments, billing.users, billing.bills TO {0};
         GRANT SELECT (id, tenant_id) ON users TO {0}; GRANT SELECT (id) ON lines TO {0}",
        database.name
    ));
    let ontograph = |arguments: &[&str]| {
        run(bare_command(project.path()).args(arguments).env("PGPASSWORD", PASSWORD)).success()
    };
    ontograph(&["init", "--from", &database.url(None), "."]);
    ontograph(&["index"]);
    let edges = "SELECT source_kind, source_id, target_kind, target_id FROM gl_edge";
    assert_eq!(
        lines(&ontograph(&["sql", "--format", "tsv", edges])),
        ["Bill 3 BillingUser 1", "Comment 2 User 1", "User 1 Tenant 5"]
    );
    let own = ["sql", "--format", "tsv", "--tenant", "acme", "SELECT id FROM gl_tenant"];
    assert_eq!(lines(&ontograph(&own)), ["5"]);
    let user = std::fs::read_to_string(project.path().join("ontology/nodes/user.yaml")).unwrap();
    assert_mentions(user, &["# Left out `salary`: it is not granted to this user."]);
    let schema = std::fs::read_to_string(project.path().join("ontology/schema.yaml")).unwrap();
    assert_mentions(schema, &["Left out `lines`: no key was found"]);
}

/// The slug of tenant 2 is the id of tenant 1.
const TENANTS: &str = "
    CREATE EXTENSION citext;
    CREATE TABLE tenants (id int PRIMARY KEY, slug text UNIQUE, name citext UNIQUE, code char(6) UNIQUE);
    CREATE TABLE plans (tenant_id int PRIMARY KEY REFERENCES tenants);
    INSERT INTO tenants VALUES (1, 'acme', 'Acme', 'ac'), (2, '1', 'Other', 'ot');
    INSERT INTO plans VALUES (1), (2);";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_draft_takes_no_tenant_column_that_would_split_a_tenant_or_mix_two() {
    let by_plan = ("int REFERENCES plans", "(1, 1), (2, 2)");
    let by_slug = ("text REFERENCES tenants (slug)", "(1, 'acme'), (2, '1')");
    let by_name = ("citext REFERENCES tenants (name)", "(1, 'Acme'), (2, 'acme')");
    let by_code = ("varchar REFERENCES tenants (code)", "(1, 'ac'), (2, 'ac  ')");
    for ((column, rows), has_plans, tenant, warning) in [
        (by_plan, true, "1", None),
        (by_slug, true, "1", Some("other tables name a tenant by `tenants.id`")),
        (by_name, false, "Acme", Some("PostgreSQL overlooks the case of `tenant_id`")),
        (by_code, false, "ac", Some("PostgreSQL overlooks the closing spaces")),
    ] {
        let (database, project) = (Database::new(TENANTS), tempfile::tempdir().unwrap());
        database.execute(&format!(
            "CREATE TABLE texts (id int PRIMARY KEY, tenant_id {column}); INSERT INTO texts VALUES {rows}; {}",
            if has_plans { "" } else { "DROP TABLE plans" }
        ));
        let ontograph = |arguments: &[&str]| {
            run(bare_command(project.path()).args(arguments).env("PGPASSWORD", PASSWORD))
        };
        let errors = ontograph(&["init", "--from", &database.url(None), "."]).stderr;
        match warning {
            Some(it) => assert_mentions(errors, &[&format!("no tenant sees `texts`: {it}")]),
            None => assert!(!errors.contains("no tenant sees"), "{errors}"),
        }
        ontograph(&["index"]).success();
        let ids =
            ontograph(&["sql", "--format", "tsv", "--tenant", tenant, "SELECT id FROM gl_text"]);
        let expected = if warning.is_some() { &[][..] } else { &["1"] };
        assert_eq!(lines(&ids.success()), expected, "{column}");
    }
}

const TYPES: &str = r#"
    CREATE DOMAIN cents AS numeric(6, 2);
    CREATE TABLE samples (
        id uuid PRIMARY KEY, amount numeric, price cents, hundreds numeric(2, -2), ratio real, done bool,
        born date, seen timestamptz, noted timestamp, tags text[], grid int[][], times timestamptz[],
        prices cents[], doc jsonb, photo bytea, wait interval);
    INSERT INTO samples VALUES
        ('00000000-0000-0000-0000-00000000000a', 12345678901234567890123.000000000000000000000001, -1.5, 1200,
         0.15, true, '1815-12-10', '1850-01-01 00:00:00.25+00', '9999-12-31 23:59:59.999999',
         ARRAY['a,b', 'NULL', NULL, '', 'q"\é'], '[0:1][1:2]={{1,2},{3,NULL}}', '{2026-07-01 12:00+02}',
         '{0.5}', '{"a": [1]}', '\x00', '1 day'),
        ('00000000-0000-0000-0000-00000000000b', 'NaN', NULL, NULL, '-Infinity', NULL, 'infinity',
         '0044-03-15 BC', '-infinity', '{}', NULL, NULL, NULL, NULL, NULL, NULL);
    CREATE TABLE uses (sample_id uuid REFERENCES samples, day date, PRIMARY KEY (sample_id, day));
    INSERT INTO uses VALUES ('00000000-0000-0000-0000-00000000000a', '2026-01-02');"#;

/// As PeerDB would write `uses`, with a deleted row.
const REPLICATED: &str = "
    CREATE TABLE uses (sample_id UUID, day Date32, _peerdb_version Int64, _peerdb_is_deleted Int8)
    ENGINE = ReplacingMergeTree(_peerdb_version) ORDER BY (sample_id, day);
    INSERT INTO uses VALUES ('00000000-0000-0000-0000-00000000000a', '2026-01-02', 1, 0),
        ('00000000-0000-0000-0000-00000000000b', '2026-01-03', 1, 1);
    CREATE TABLE samples ENGINE = MergeTree ORDER BY id AS SELECT * FROM lake.samples;";

fn holds_password(path: &Path) -> bool {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.into_iter().any(|it| holds_password(&it.unwrap().path())),
        Err(_) => std::fs::read(path).unwrap_or_default().windows(6).any(|it| it == b"s3same"),
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_embedded_engine_keeps_each_value_and_stores_no_password() {
    let (database, folder) = (Database::new(TYPES), tempfile::tempdir().unwrap());
    // Its offset is negative, has half an hour, and had seconds in 1850.
    database.execute(&format!("ALTER USER {} SET timezone = 'America/St_Johns'", database.name));
    let url = database.url(Some(PASSWORD));
    let drafted = discreet(bare_command(folder.path()).args(["init", "--from", &url, "shop"]));
    assert_mentions(&drafted.stderr, &["Set PGPASSWORD"]);
    drafted.success();

    let project = folder.path().join("shop");
    let data_dir = Some(project.join(".ontograph"));
    let options = ontograph_warehouse::EngineOptions { data_dir, ..crate::support::tuned_engine() };
    let engine = ontograph_warehouse::Engine::start(options).unwrap();
    let ontograph = |arguments: &[&str]| {
        discreet(bare_command(&project).args(arguments).env("PGPASSWORD", PASSWORD))
    };
    ontograph(&["index"]).success();
    let values = "SELECT * EXCEPT (id, lake_id) FROM gl_sample \
                  ORDER BY lake_id SETTINGS output_format_json_quote_denormals = 1 FORMAT JSONCompactEachRow";
    let expected = r#"
        [12345678901234567890123.000000000000000000000001, -1.5, 1200, 0.15, true, "1815-12-10",
         "1850-01-01 00:00:00.250000", "9999-12-31 23:59:59.999999", ["a,b","NULL","","q\"\\é"], [1,2,3],
         ["2026-07-01 10:00:00.000000"], [0.5], "{\"a\": [1]}", "1 day"]
        [null, null, null, "-inf", null, null, null, null, [], [], [], [], null, null]"#;
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(&ontograph(&["sql", values]).success()), words(expected));
    assert_mentions(ontograph(&["load", "ontograph.yaml"]).failure(2), &["only shows PostgreSQL"]);

    // The same ontology over a replicator's tables gives the same graph.
    let graph = "SELECT * FROM gl_edge JOIN gl_use ON id = source_id";
    let before = ontograph(&["sql", graph]).success();
    assert_mentions(&before, &["USE_HAS_SAMPLE", "2026-01-02"]);
    std::fs::write(project.join("copy.sql"), REPLICATED).unwrap();
    let options = "ontology: ontology\nsource_database: replicated\n";
    std::fs::write(project.join("ontograph.yaml"), options).unwrap();
    ontograph(&["load", "copy.sql"]).success();
    ontograph(&["index"]).success();
    assert_eq!(ontograph(&["sql", graph]).success(), before);

    ontograph(&["sql", "SYSTEM FLUSH LOGS"]).success();
    let log = ontograph(&["sql", "SELECT * FROM system.query_log FORMAT TSV"]).success();
    assert_mentions(log, &["[HIDDEN]"]);
    drop(engine);
    assert!(!holds_password(folder.path()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_be_read_gives_one_message_and_nothing_is_written() {
    let (database, sandbox) = (Database::new("CREATE TABLE a (id int)"), Sandbox::new());
    // It is ours, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = format!("postgres://ann:s3same@{}/shop", socket.local_addr().unwrap());
    let good = database.url(Some(PASSWORD));
    let refusal = |arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        let errors = discreet(command.env_remove("PGPASSWORD")).failure(1);
        assert_eq!(errors.matches("error: ").count(), 1, "{errors}");
        errors
    };
    for (url, expected) in [
        (closed, "cannot reach PostgreSQL at 127.0.0.1"),
        (database.url(Some("s3same?")), "wrong password, or no such user"),
        (database.url(None), "set PGPASSWORD"),
        (format!("{good}x"), "x\" does not exist"),
    ] {
        assert_mentions(refusal(&["init", "--from", &url, "new"]), &[expected]);
        assert_mentions(refusal(&["index", "--postgres-url", &url]), &[expected]);
    }
    assert_eq!(std::fs::read_dir(sandbox.folder.path()).unwrap().count(), 0);
    let databases = sandbox.run(&["sql", "SHOW DATABASES"]).success();
    assert!(!databases.contains(&sandbox.lake) && !databases.contains(&sandbox.graph));

    let misspelt = format!("{good}?schema=sails");
    assert_mentions(refusal(&["init", "--from", &misspelt, "new"]), &["no schema `sails`"]);
    database.execute(&format!("REVOKE pg_read_all_data FROM {}", database.name));
    assert_mentions(
        refusal(&["init", "--from", &good, "new"]),
        &["permission denied for table a", "GRANT pg_read_all_data"],
    );
    database.execute(&format!("ALTER USER {} SET DateStyle = 'SQL, DMY'", database.name));
    assert_mentions(refusal(&["init", "--from", &good, "new"]), &["SET DateStyle = 'ISO'"]);
    sandbox.run(&["sql", &format!("CREATE DATABASE {}", sandbox.graph)]).success();
    let elsewhere = ["--source-database", &sandbox.graph, "--graph-database", &sandbox.lake];
    let arguments = [&["init", "--from", &good, "new"], &elsewhere[..]].concat();
    assert_mentions(refusal(&arguments), &["is in use"]);

    // This server has no TLS, so the engine must not go on without it.
    let secure = format!("{good}?sslmode=require");
    let outcome =
        discreet(bare_command(sandbox.folder.path()).args(["init", "--from", &secure, "new"]));
    assert_mentions(outcome.failure(1), &["offers no TLS", "`sslmode=prefer`"]);
    assert_eq!(std::fs::read_dir(sandbox.folder.path()).unwrap().count(), 0);
}
