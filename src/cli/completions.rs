use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    // Straight to standard output, a closed pipe would make it panic.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "lastreader", &mut script);
    output::line(String::from_utf8(script)?.trim_end());
    Ok(Outcome::Yes)
}
