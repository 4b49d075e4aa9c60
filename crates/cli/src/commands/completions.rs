//! `ontograph completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments) -> Result<(), Failure> {
    let mut command = crate::Arguments::command();
    let name = command.get_name().to_owned();
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    output::bytes(&script)
}
