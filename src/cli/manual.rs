//! Shell completions and the manual page, made from a program's own arguments.

use clap_complete::Shell;

use super::{Context, Outcome, Problem};

#[derive(clap::Subcommand)]
pub enum Manual {
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete for
        shell: Shell,
    },
    /// Print the manual page, as roff
    Man {
        /// A command, such as `mail send`, for its own page
        command: Vec<String>,
    },
}

impl Manual {
    pub fn run(self, cx: &Context, mut program: clap::Command) -> Outcome {
        let mut text = Vec::new();
        program.build();
        match self {
            Self::Completions { shell } => {
                let name = program.get_name().to_owned();
                clap_complete::generate(shell, &mut program, name, &mut text);
            }
            Self::Man { command } => {
                let page = command.iter().try_fold(&program, |parent, name| parent.find_subcommand(name));
                let page = page
                    .ok_or_else(|| Problem::usage(format!("there is no command `{}`", command.join(" "))))?;
                clap_mangen::Man::new(page.clone()).render(&mut text).map_err(Problem::output)?;
            }
        }
        cx.out.write(&text)
    }
}
