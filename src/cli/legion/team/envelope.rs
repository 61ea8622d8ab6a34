//! `legion envelope`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, Problem, args};
use crate::hub::files;
use crate::team::plan::MAX_FILE;
use crate::team::store::{TeamError, Teams};
use crate::team::text::envelope::check;
use crate::workflow::select;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the envelope of a team that has ended
    Show {
        /// The team
        id: String,
    },
    /// Check that a file is a whole envelope, within its limits
    Check {
        /// The file, or - for standard input
        file: PathBuf,
    },
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        match self {
            Self::Show { id } => {
                let (teams, id) = (Teams::of(cx.open()?), select::named(&id)?);
                let file = teams.file(&id, "envelope.md");
                let Some(text) = files::read_text(&file)? else {
                    teams.load(&id)?.ok_or_else(|| TeamError::Unknown(id.clone()))?;
                    return Err(Problem::failed("no-envelope", format!("{id} has not ended"))
                        .hint(format!("legion team show {id}")));
                };
                cx.show(View::text(
                    json!({"team": id, "path": file.to_string_lossy(), "text": text}),
                    text.trim_end().to_owned(),
                ))
            }
            Self::Check { file } => {
                let faults = check::faults(&args::read_text(&file, "envelope", MAX_FILE)?);
                cx.show(View::record(vec![
                    ("valid", Cell::of(faults.is_empty())),
                    ("faults", Cell::of(&faults)),
                ]))?;
                let broken = || {
                    Problem::failed("bad-envelope", format!("{}: {}", file.display(), faults.join("; ")))
                        .hint("`legion envelope show ID` prints a team's own")
                };
                if faults.is_empty() { Ok(()) } else { Err(broken()) }
            }
        }
    }
}
