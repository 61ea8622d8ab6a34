//! `legion agent`.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::text;
use crate::cli::output::{Cell, Column, Fields, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, environment};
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
                list(&agents.into_iter().filter_map(|agent| cx.hub.tolerate(agent)).collect::<Vec<_>>())
            }
            Self::Show(which) => {
                let agent = which.load(cx)?;
                let shown = if which.full {
                    agent.instructions.clone()
                } else {
                    text::clip(&agent.instructions, 200)
                };
                View::record(fields(&agent, &shown)).with_json(to_json(&agent))
            }
            Self::Resolve(which) => {
                which.load(cx).map(|agent| View::record(fields(&agent, &agent.instructions)))?
            }
            Self::Path(which) => {
                let agent = which.load(cx)?;
                let built_in = || {
                    Problem::failed("built-in", format!("{} is built in, and has no file", agent.name))
                        .hint(format!("`fleet crew new NAME --from {}` makes a copy to change", agent.name))
                };
                let path = agent.path.as_ref().ok_or_else(built_in)?.to_string_lossy().into_owned();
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

fn fields(agent: &Agent, instructions: &str) -> Fields {
    vec![
        ("name", Cell::of(&agent.name).tone(Tone::Strong)),
        ("description", Cell::of(&agent.description)),
        ("harness", Cell::of(agent.harness)),
        ("model", Cell::of(&agent.model)),
        ("effort", Cell::of(&agent.effort)),
        ("warm", Cell::of(agent.warm)),
        ("interactive", Cell::of(agent.interactive)),
        ("path", Cell::path(agent.path.as_deref())),
        ("instructions", Cell::of(instructions)),
    ]
}

fn to_json(agent: &Agent) -> serde_json::Value {
    crate::cli::output::object(&fields(agent, &agent.instructions))
}

fn list(agents: &[Agent]) -> View {
    let row = |agent: &Agent| {
        vec![
            Cell::of(&agent.name).tone(Tone::Strong),
            Cell::of(agent.harness),
            Cell::of(&agent.model),
            Cell::of(&agent.description),
        ]
    };
    let columns = vec![
        Column::new("name"),
        Column::new("harness"),
        Column::new("model").expendable(1),
        Column::new("description").elastic(),
    ];
    let list = List {
        name: "agents",
        columns,
        rows: agents.iter().map(row).collect(),
        summary: format!("{} agents", agents.len()),
    };
    View::list(list).with_json(agents.iter().map(to_json).collect())
}
