//! `fleet crew`.

mod hiring;
mod tuning;

use std::path::PathBuf;

use clap::Subcommand;

use crate::base::text::count;
use crate::cli::Outcome;
use crate::cli::context::Context;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::problem::Problem;
use crate::crew::{Fate, InstalledCrew, Name};
use crate::harness::agent::DIRECTORY;
use crate::unit::authority;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List this project's personas, and those that can be installed
    List(hiring::Markets),
    /// Install a persona from a marketplace, or bring it up to date. Nothing of it is run
    Recruit {
        /// The persona
        name: Name,
        #[command(flatten)]
        markets: hiring::Markets,
    },
    /// Remove what was installed for a persona, keeping whatever you have edited
    Discharge {
        /// The persona
        name: Name,
    },
    /// Make a persona of your own
    New(tuning::New),
    /// Change a persona's model, effort, harness, skills or leash, and nothing else in its file
    Tune(tuning::Tune),
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        match self {
            Self::List(markets) => markets.list(cx),
            Self::Recruit { name, markets } => markets.recruit(cx, &name),
            Self::Discharge { name } => cx.show(files(&name, &crew(cx)?.discharge(&name)?)),
            Self::New(command) => command.run(cx),
            Self::Tune(command) => command.run(cx),
        }
    }
}

/// The project, for a caller that may change its crew.
fn crew(cx: &Context) -> Result<InstalledCrew, Problem> {
    authority::require_unspawned(&cx.open()?.accountable_caller(&cx.env)?, "change the crew")?;
    Ok(InstalledCrew::of(&cx.project())?)
}

fn files(name: &Name, fates: &[(PathBuf, Fate)]) -> View {
    let row = |(path, fate): &(PathBuf, Fate)| {
        vec![
            Cell::of(fate).tone(if *fate == Fate::Kept { Tone::Notice } else { Tone::Good }),
            Cell::path(Some(path)),
        ]
    };
    let summary = format!("{} of {name}", count(fates.len(), "file"));
    View::list(List {
        name: "files",
        columns: vec![Column::new("status"), Column::new("file").elastic()],
        rows: fates.iter().map(row).collect(),
        summary,
    })
}

fn show_installed(cx: &Context, name: &Name, fates: &[(PathBuf, Fate)]) -> Outcome {
    cx.show(files(name, fates))?;
    cx.out.hint("commit .agents and .claude/skills, so that new worktrees have them");
    for agent in
        fates.iter().filter(|(path, _)| path.starts_with(DIRECTORY)).filter_map(|(path, _)| path.file_stem())
    {
        cx.out.hint(format!("legion spawn --agent {} --harness HARNESS --task TEXT", agent.display()));
    }
    Ok(())
}
