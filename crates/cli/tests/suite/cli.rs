//! Options, exit codes, output, and the commands that only read.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use crate::support::{Sandbox, assert_mentions, bare_command, connection, repository, run};

const PASSWORD: &str = "hunter2-secret";

fn with_query(sql: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ontograph.yaml", "ontology: model\n");
    sandbox.write(
        "model/nodes/thing.yaml",
        "node_type: Thing\nproperties:\n  id: { type: int64 }\netl:\n  source: things\n",
    );
    let parameters = "params:\n  word: { type: string }\n  times: { type: int64, default: 2 }\n";
    sandbox.write(
        "model/queries/echo.yaml",
        format!("description: Says it again\n{parameters}sql: {sql}\n"),
    );
    sandbox
}

#[test]
fn a_flag_wins_over_the_environment_and_that_over_the_file() {
    let sandbox = Sandbox::new();
    let check = || {
        let mut command = bare_command(sandbox.folder.path());
        command.arg("check");
        command
    };
    assert_mentions(run(&mut check()).success(), &["built-in", "28 node types"]);

    sandbox.write("ontograph.yaml", "ontology: from-file\n");
    sandbox.write("elsewhere/options.yaml", "ontology: beside\n");
    assert_mentions(run(&mut check()).failure(1), &["from-file"]);
    assert_mentions(run(check().env("ONTOGRAPH_ONTOLOGY", "")).failure(1), &["from-file"]);
    assert_mentions(run(check().env("ONTOGRAPH_ONTOLOGY", "from-env")).failure(1), &["from-env"]);
    let flagged =
        run(check().env("ONTOGRAPH_ONTOLOGY", "from-env").args(["--ontology", "from-flag"]));
    assert_mentions(flagged.failure(1), &["from-flag"]);
    assert_mentions(
        run(check().args(["--config", "elsewhere/options.yaml"])).failure(1),
        &["elsewhere/beside"],
    );

    let defaults = repository("config/ontograph.yaml");
    assert_mentions(run(check().arg("--config").arg(defaults)).success(), &["built-in"]);
    assert!(!sandbox.folder.path().join(".ontograph").exists(), "check needs no engine");
}

#[test]
fn a_wrong_call_exits_with_2() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.yaml", "graph_databse: g\n");
    for (arguments, cause) in [
        (&[][..], "Usage"),
        (&["lod"], "load"),
        (&["load"], "PATH"),
        (&["load", "x.csv", "--decimal", "dot"], "`point` or `comma`"),
        (&["sql", " "], "empty"),
        (&["sql", "SELECT 1", "--format", "xml"], "json"),
        (&["ask", "nothing"], "`slowest-jobs`"),
        (&["check", "--config", "none.yaml"], "none.yaml"),
        (&["check", "--config", "typo.yaml"], "graph_database"),
        (&["sql", "SELECT 1", "--password-file", "none"], "cannot read the password"),
    ] {
        assert_mentions(sandbox.run(arguments).failure(2), &[cause]);
    }
    assert_mentions(sandbox.run(&["--version"]).success(), &[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn check_points_at_the_mistake() {
    let sandbox = with_query("SELECT {word:String}, {times:Int64}");
    assert_mentions(sandbox.run(&["check"]).success(), &["1 node type,", "1 query"]);
    sandbox.write(
        "model/nodes/thing.yaml",
        "node_type: Thing\nproperties:\n  id: { type: int46 }\netl:\n  source: things\n",
    );
    assert_mentions(sandbox.run(&["check"]).failure(1), &["thing.yaml:3", "int46", "int64"]);
}

#[test]
fn each_format_keeps_values_apart() {
    let sandbox = Sandbox::new();
    let query =
        r#"SELECT toUInt64(-1) AS n, NULL AS none, '' AS empty, '=a,"b"\t' AS text, [1] AS list"#;
    for (format, expected) in [
        ("csv", "n,none,empty,text,list\n18446744073709551615,,\"\",\"'=a,\"\"b\"\"\t\",[1]\n"),
        ("tsv", "n\tnone\tempty\ttext\tlist\n18446744073709551615\t\\N\t\t=a,\"b\"\\t\t[1]\n"),
        (
            "json",
            "[\n  {\"n\": 18446744073709551615, \"none\": null, \"empty\": \"\", \"text\": \"=a,\\\"b\\\"\\t\", \"list\": [1]}\n]\n",
        ),
    ] {
        assert_eq!(sandbox.run(&["sql", query, "--format", format]).success(), expected);
    }
    let table = sandbox.run(&["sql", r"SELECT 7 AS number, '東\e' AS s, NULL AS x"]).success();
    assert_eq!(table, "number  s         x\n──────  ────────  ────\n     7  東\\u{1b}  NULL\n");
    assert_eq!(
        sandbox
            .run(&["--graph-database", "none", "sql", "SELECT 1 WHERE 0", "--format", "json"])
            .success(),
        "[]\n"
    );
}

#[test]
fn sql_runs_in_the_graph_and_fails_with_1() {
    let sandbox = Sandbox::new();
    assert_mentions(sandbox.run(&["sql", "SELECT * FROM gl_job"]).failure(1), &["ontograph index"]);
    assert_eq!(sandbox.run(&["sql", &format!("CREATE DATABASE {}", sandbox.graph)]).success(), "");

    sandbox.write("query.sql", "SELECT database() AS name;\n");
    let input = std::fs::File::open(sandbox.folder.path().join("query.sql")).unwrap();
    let answer = run(sandbox.command(&["sql", "-", "--format", "csv"]).stdin(input)).success();
    assert_eq!(answer, format!("name\n{}\n", sandbox.graph));

    let late = "SELECT throwIf(number = 200000, 'too late') FROM numbers(300000)";
    assert_mentions(sandbox.run(&["sql", late, "--format", "csv"]).failure(1), &["too late"]);
}

#[test]
fn a_closed_pipe_ends_an_endless_query_quietly() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&["sql", "SELECT number FROM system.numbers", "--format", "csv"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        "number"
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn ask_binds_its_parameters() {
    let sandbox = with_query("SELECT repeat({word:String}, {times:UInt64}) AS said");
    assert_mentions(
        sandbox.run(&["ask"]).success(),
        &["echo", "word (required), times=2", "Says it again"],
    );
    let ask = |parameters: &[&str]| {
        sandbox.run(&[&["ask", "echo", "--format", "tsv"], parameters].concat())
    };
    assert_eq!(ask(&["--param", "word=a='b"]).success(), "said\na='ba='b\n");
    assert_eq!(ask(&["-p", "word=x", "-p", "times=3"]).success(), "said\nxxx\n");
    assert_mentions(ask(&[]).failure(2), &["--param word="]);
    assert_mentions(ask(&["-p", "wrd=x"]).failure(2), &["`wrd`", "`word`"]);
    assert_mentions(ask(&["-p", "word=x", "-p", "times=1 OR 1"]).failure(2), &["whole number"]);
    assert_eq!(ask(&["-p", "word=x", "-p", "times=+1"]).success(), "said\nx\n");
    assert_mentions(ask(&["-p", "word=x", "-p", "times=-1"]).failure(2), &["`times`", "negative"]);
    let signed = with_query("SELECT {word:String} AS word, {times:Int64} AS times");
    let call = ["ask", "echo", "--format", "tsv", "-p", "word=+x", "-p", "times=-1"];
    assert_eq!(signed.run(&call).success(), "word\ttimes\n+x\t-1\n");
}

#[test]
fn a_password_comes_from_a_file_before_the_environment() {
    let sandbox = Sandbox::new();
    sandbox.write("password", format!("{}\r\n", connection().password.expose()));
    let mut command = sandbox.command(&["sql", "SELECT 1", "--password-file", "password"]);
    run(command.env("ONTOGRAPH_PASSWORD", PASSWORD)).success();
}

#[test]
fn a_failed_connection_names_its_cause_and_never_the_password() {
    let sandbox = Sandbox::new();
    let url = connection().url;
    let (scheme, address) = url.split_once("://").unwrap();
    let address = address.rsplit('@').next().unwrap();
    // The near end of a connection keeps its port from others, and does not listen.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = held.local_addr().unwrap();
    sandbox.write("leaky.yaml", format!("password: {PASSWORD}\n"));

    for (url, arguments, code, cause) in [
        (format!("{scheme}://{address}"), &["sql", "SELECT 1"][..], 1, "wrong password"),
        (format!("{scheme}://ann:{PASSWORD}@{address}"), &["sql", "SELECT 1"], 1, "user `ann`"),
        (format!("http://ann:{PASSWORD}@{closed}"), &["sql", "SELECT 1"], 1, "cannot reach"),
        (format!("ann:{PASSWORD}@{closed}"), &["sql", "SELECT 1"], 1, "http://"),
        (format!("http://ann:{PASSWORD}@{closed}"), &["--help"], 0, "ONTOGRAPH_URL"),
        (String::new(), &["check", "--config", "leaky.yaml"], 2, "password_file"),
    ] {
        let outcome = run(sandbox
            .command(arguments)
            .env("ONTOGRAPH_URL", url)
            .env("ONTOGRAPH_PASSWORD", PASSWORD));
        let printed = format!("{}{}", outcome.stdout, outcome.stderr);
        assert_eq!(outcome.code, Some(code), "{printed}");
        assert_mentions(&printed, &[cause]);
        assert!(!printed.contains(PASSWORD), "{printed}");
    }
}
