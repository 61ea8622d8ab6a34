//! `fleet needs`, `decide` and `gate`: what only the person in charge can answer.

use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, Problem, args, views};
use crate::status::{missions, needs};
use crate::team::Answer;
use crate::team::store::{Teams, dispatcher_lock};
use crate::workflow::decide::{self, Decided};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("verdict").required(true))]
pub struct Decide {
    /// The question, as `fleet needs` names it, or its task
    id: String,
    /// Allow it; for a task, have it tried again
    #[arg(long, group = "verdict")]
    approve: bool,
    /// Refuse it; for a task, drop it and those that depend on it
    #[arg(long, group = "verdict")]
    deny: bool,
    /// Answer in words. This does not approve a guarded command
    #[arg(long, group = "verdict", value_name = "TEXT", allow_hyphen_values = true, value_parser = args::filled)]
    answer: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Gate {
    /// Always refuses: a person must confirm a gate in the ship's own pane
    Approve {
        /// The change request, which is the ship's branch
        cr: String,
        #[arg(value_parser = ["spec", "impl"], ignore_case = true)]
        gate: String,
    },
}

pub fn list(cx: &Context) -> Outcome {
    let roster = cx.open()?;
    cx.show(views::need::list(&needs::all(roster, &missions::missions(roster, None, None)?)?))
}

impl Decide {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let answer =
            self.answer.map_or(if self.approve { Answer::Approve } else { Answer::Deny }, Answer::Words);
        let of_task = |team: &crate::team::Team, task: &crate::team::Task| {
            let mut open = needs::waiting(roster, team).ok()?.into_iter();
            open.find(|need| need.kind != needs::Kind::Team && need.is_about(task)).map(|need| need.id)
        };
        let id = cx.as_task(self.id.trim(), of_task).unwrap_or_else(|| self.id.trim().to_owned());
        match decide::decide(roster, &cx.env, &id, answer)? {
            Decided::Reply(reply) => cx.show(View::record(vec![
                ("id", Cell::of(&reply.reply_to)),
                ("status", Cell::of("answered")),
                ("sent", Cell::of(&reply.id)),
            ])),
            Decided::Request(decision, team) => {
                cx.show(views::decision::record(&decision))?;
                if let Some(ended) = team.as_ref().filter(|team| team.ended.is_some()) {
                    crate::run::stop::stop_ships(roster, ended, None)?;
                }
                let waiting = team.filter(|team| {
                    team.is_run()
                        && team.ended.is_none()
                        && !dispatcher_lock::is_running(Teams::of(roster), team.id())
                });
                for team in waiting.iter() {
                    cx.out.hint(format!("fleet run --resume --team {}", team.id()));
                }
                Ok(())
            }
        }
    }
}

impl Gate {
    /// A gate that a command could pass would be one that any agent could.
    pub fn run(self) -> Outcome {
        let Self::Approve { cr, gate } = self;
        let why = format!(
            "fleet never approves a gate: a person must confirm the {gate} gate of {cr} in the ship's own pane. Nothing was written"
        );
        Err(Problem::failed("human-ratifies", why)
            .hint(format!("fleet jump {}", crate::base::text::quoted(&cr))))
    }
}
