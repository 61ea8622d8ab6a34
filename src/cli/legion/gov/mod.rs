//! `legion gov`.

mod course;
mod interview;
mod posture;
mod read;
mod ruling;

use super::team::Which;
use crate::cli::{Context, Outcome, Problem, args};
use crate::dispatch::Until;
use crate::team::governance::Stage;
use crate::workflow::select::Wanted;
use crate::workflow::team::TeamSession;

#[derive(clap::Args)]
pub struct Group {
    #[command(flatten)]
    which: Which,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Named {
    /// The run; the same as --team
    #[arg(value_name = "RUN")]
    name: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Form a governed run from a plan. Nothing is spawned until it is dispatched
    Start(Box<course::Start>),
    /// Start the stage that is due, or continue the one that is running
    Dispatch {
        /// The stage that you expect; any other is refused
        #[arg(ignore_case = true, value_parser = args::word::<Stage>())]
        stage: Option<Stage>,
        /// Wait until the stage's agents have finished
        #[arg(long)]
        wait: bool,
        /// Only see the open wave out, for an agent that cannot wait so long
        #[arg(long, hide = true)]
        tend: bool,
    },
    /// Show the stage, the dispatch plan, the tokens and each seat's score (GT)
    Status(Named),
    /// Draw the pipeline, the seats, their scores (GT) and the latest changes to those
    Board(Named),
    /// List the governed runs, the newest first
    Runs {
        /// How many; 0 is all
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
    },
    /// Print the final report, else the newest phase's, else the board
    Report(Named),
    /// Let the running stage finish, and then open no other
    Pause {
        #[command(flatten)]
        named: Named,
        /// Withdraw the pause
        #[arg(long)]
        cancel: bool,
        /// Why
        #[arg(long, value_name = "TEXT", default_value = "it was asked to pause")]
        reason: String,
    },
    /// Go on after a pause, an abort or a crash, dispatching only what is missing
    Resume {
        #[command(flatten)]
        named: Named,
        /// Wait until the stage's agents have finished
        #[arg(long)]
        wait: bool,
    },
    /// Stop every ship at once, and end the run until it is resumed
    Abort {
        #[command(flatten)]
        named: Named,
        /// Why, for the report
        #[arg(long, value_name = "TEXT", default_value = "it was aborted", value_parser = args::filled)]
        reason: String,
    },
    /// Show the budget, or change it. Raising it needs the Council's approval
    Budget(course::Budget),
    /// As the inspector: rule on a dispute, a contract or a fix
    Rule(ruling::Rule),
    /// Record the Council's ruling on what was escalated
    Resolve(ruling::Resolve),
    /// Put a round of questions to the Council, before a run
    Ask(interview::Ask),
    /// Answer the open round. An agent must quote what its user said
    Answer(interview::Answer),
    /// Show or change whether a unit may edit files and run commands
    Posture(posture::Change),
}

impl Group {
    pub fn run(self, cx: &Context) -> Outcome {
        let session = |name: Option<String>| open(cx, name.or(self.which.team.clone()));
        match self.command {
            Command::Start(start) => start.run(cx),
            Command::Dispatch { tend: true, .. } => course::see_wave_out(cx, &session(None)?, Until::Stuck),
            Command::Dispatch { stage, wait, .. } => course::dispatch(cx, &session(None)?, stage, wait),
            Command::Status(named) => read::status(cx, &session(named.name)?),
            Command::Board(named) => read::board(cx, &session(named.name)?),
            Command::Runs { limit } => read::runs(cx, args::limit(limit)),
            Command::Report(named) => read::report(cx, &session(named.name)?),
            Command::Pause { named, cancel, reason } => {
                course::pause(cx, &session(named.name)?, (!cancel).then_some(reason))
            }
            Command::Resume { named, wait } => course::resume(cx, &session(named.name)?, wait),
            Command::Abort { named, reason } => course::abort(cx, &session(named.name)?, reason),
            Command::Budget(budget) => budget.run(cx, &session(None)?),
            Command::Rule(rule) => rule.run(cx, &session(None)?),
            Command::Resolve(resolve) => resolve.run(cx, &session(None)?),
            Command::Ask(ask) => ask.run(cx),
            Command::Answer(answer) => answer.run(cx),
            Command::Posture(change) => change.run(cx),
        }
    }
}

/// The run that is meant. With none unfinished, that is the caller's latest here.
fn open(cx: &Context, named: Option<String>) -> Result<TeamSession<'_>, Problem> {
    Ok(TeamSession::find(cx.open()?, &cx.env, named.as_deref(), Wanted::GovernedRun)?)
}
