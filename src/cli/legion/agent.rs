//! `legion agent`.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::text;
use crate::cli::output::View;
use crate::cli::{Context, Outcome, Problem, environment, views};
use crate::harness::agent::{Agent, DIRECTORY};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the definitions
    List {
        /// The project, or the directory of definitions itself [default: this project]
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Show a definition, with the start of its instructions
    Show(Which),
    /// Print all that a spawn would take from a definition
    Resolve(Which),
    /// Print where a definition is
    Path(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// The agent's name
    #[arg(required_unless_present = "file")]
    name: Option<String>,
    /// The project, or the directory of definitions itself [default: this project]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Read this file in place of looking for a name
    #[arg(long)]
    file: Option<PathBuf>,
    /// Show all of the instructions
    #[arg(long)]
    full: bool,
}

/// Where the definitions of the project at `dir`, or of this one, are.
pub fn directory(cx: &Context, dir: Option<&Path>) -> Result<PathBuf, Problem> {
    Ok(match dir.map(environment::absolute).transpose()? {
        Some(dir) if !dir.join(".agents").is_dir() && !dir.join(".git").exists() => dir,
        project => project.unwrap_or_else(|| cx.project()).join(DIRECTORY),
    })
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        cx.show(match self {
            Self::List { dir } => {
                let agents = Agent::all(&directory(cx, dir.as_deref())?)?;
                views::agent::list(
                    &agents.into_iter().filter_map(|agent| cx.hub.ok_or_warn(agent)).collect::<Vec<_>>(),
                )
            }
            Self::Show(which) => {
                let agent = which.load(cx)?;
                let shown = if which.full {
                    agent.instructions.clone()
                } else {
                    text::clip(&agent.instructions, 200)
                };
                View::record(views::agent::fields(&agent, &shown)).with_json(views::agent::json(&agent))
            }
            Self::Resolve(which) => {
                which.load(cx).map(|agent| View::record(views::agent::fields(&agent, &agent.instructions)))?
            }
            Self::Path(which) => {
                let agent = which.load(cx)?;
                let path = views::agent::require_file(&agent)?.to_string_lossy().into_owned();
                View::text(json!({"path": path}), path)
            }
        })
    }
}

impl Which {
    fn load(&self, cx: &Context) -> Result<Agent, Problem> {
        Ok(match &self.file {
            Some(file) => Agent::load(&environment::absolute(file)?)?,
            None => {
                Agent::find(&directory(cx, self.dir.as_deref())?, self.name.as_deref().unwrap_or_default())?
            }
        })
    }
}
