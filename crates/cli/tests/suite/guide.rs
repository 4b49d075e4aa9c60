//! Follows docs/guide.md: writes its files, runs its commands, and looks for their output.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{BINARY, Sandbox, assert_mentions, repository, run};

#[test]
fn its_files_and_commands_work() {
    let page = std::fs::read_to_string(repository("docs/guide.md")).unwrap();
    let sandbox = Sandbox::new();
    let mut folder = PathBuf::new();
    let mut commands = 0;
    for pair in page.split("```").collect::<Vec<_>>().chunks_exact(2) {
        let (language, body) = pair[1].split_once('\n').unwrap();
        if language != "console" {
            // The sentence above a file ends in its name.
            let name = pair[0].trim_end().strip_suffix("`:").unwrap().rsplit('`').next().unwrap();
            sandbox.write(folder.join(name).to_str().unwrap(), body);
            continue;
        }
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let lines: Vec<_> = step.lines().collect();
            if let Some(name) = lines[0].strip_prefix("cd ") {
                folder.push(name);
                continue;
            }
            let outcome = run(&mut shell(&sandbox, &folder, lines[0]));
            let output = format!("{}{}", outcome.stdout, outcome.stderr);
            let fails = lines[0].ends_with("# fails");
            assert_eq!(outcome.code, Some(i32::from(fails)), "{}\n{output}", lines[0]);
            assert_mentions(&output, if fails { &["SCHEMA_VERSION"] } else { &lines[1..] });
            commands += 1;
        }
    }
    assert!(commands > 10);
}

fn shell(sandbox: &Sandbox, folder: &Path, line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(sandbox.folder.path().join(folder));
    for (name, value) in sandbox.command(&[]).get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    // Inside a git hook, these would lead to the developer's repository.
    for (name, _) in std::env::vars_os().filter(|it| it.0.to_string_lossy().starts_with("GIT_")) {
        shell.env_remove(name);
    }
    for who in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{who}_NAME"), "test").env(format!("GIT_{who}_EMAIL"), "test@test");
    }
    let ours = Path::new(BINARY).parent().unwrap().display();
    shell.env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()));
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    shell
}
