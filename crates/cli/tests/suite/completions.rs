//! `ontograph completions`

use std::process::Command;

use crate::support::{assert_mentions, bare_command, run};

#[test]
fn bash_completes_commands_and_options() {
    let folder = tempfile::tempdir().unwrap();
    let script = |shell| run(bare_command(folder.path()).args(["completions", shell]));
    std::fs::write(folder.path().join("script"), script("bash").success()).unwrap();
    let complete = |words: &str| {
        let call = format!(
            "source ./script; COMP_WORDS=(ontograph {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _ontograph ontograph \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"
             echo \"${{COMPREPLY[*]}}\""
        );
        run(Command::new("bash").args(["-c", &call]).current_dir(folder.path())).success()
    };
    assert_eq!(complete("doct"), "doctor\n");
    assert_eq!(complete("doctor --pat"), "--path\n");
    assert_eq!(complete("doctor --format j"), "json\n");
    assert_mentions(script("csh").failure(2), &["zsh", "fish"]);
}
