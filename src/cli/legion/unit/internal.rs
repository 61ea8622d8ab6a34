//! The commands that our own processes run. Nobody types them, and they may change.

use crate::cli::{Context, Outcome, Problem, args, environment};
use crate::hook::Supervisor;
use crate::mail::Inbox;
use crate::ship::checks::{Job, Kind};
use crate::ship::doorbell::{self, waiter};
use crate::ship::launcher::{self, Host};
use crate::team::store::Teams;
use crate::unit::UnitId;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Internal {
    /// What a spawn makes a pane run
    #[command(hide = true)]
    Launch { id: UnitId, ticket: String },
    /// What a launcher starts when its agent asks for checks
    #[command(hide = true)]
    Check {
        #[arg(value_parser = args::word::<Kind>())]
        kind: Kind,
    },
    /// What a hook starts when a ring that was put off is due
    #[command(hide = true)]
    RetryRings,
    /// What a hook starts when it has announced more mail than it has time to mark
    #[command(hide = true)]
    FinishShowing { owner: UnitId },
    /// What a harness's plugin leaves waiting after a turn
    #[command(hide = true)]
    AwaitRing { conversation: String },
}

impl Internal {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        match self {
            Self::Launch { id, ticket } => {
                let path = environment::path_variable("PATH").unwrap_or_default();
                let host = Host {
                    legion: &environment::sibling("legion")?,
                    path: path.as_os_str(),
                    variable: &environment::path_variable,
                    terminal: &mut std::io::stdout(),
                    overseer: &mut Supervisor::new(roster, &id, environment::home()),
                    is_paused: |roster, unit| Teams::of(roster).has_paused(unit),
                };
                let code = launcher::run(roster, &id, &ticket, host)?;
                Err(Problem::quiet(u8::try_from(code).unwrap_or(1)))
            }
            Self::Check { kind } => {
                let unit = cx.subject(roster, None, None)?;
                Ok(Job { roster, unit: &unit.id, kind }.run(&environment::sibling("legion")?, &unit)?)
            }
            Self::RetryRings => Ok(doorbell::retry(roster)?),
            Self::FinishShowing { owner } => {
                // Nobody waits for it, and the hook that started it has yet to answer.
                let _ = rustix::process::nice(10);
                Ok(Inbox::of(roster.hub, &owner).finish_showing()?)
            }
            Self::AwaitRing { conversation } => {
                let Some(unit) = roster.by_conversation(&conversation)? else { return Ok(()) };
                let line = waiter::wait(roster, &unit.id)?;
                cx.out.write(
                    serde_json::json!({"line": line, "cleared": unit.looks_cleared()}).to_string().as_bytes(),
                )
            }
        }
    }
}
