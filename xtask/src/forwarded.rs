//! The arguments of a command that is another program.

/// All arguments, `--help` included, belong to that program.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Forwarded {
    #[arg(allow_hyphen_values = true)]
    pub arguments: Vec<String>,
}
