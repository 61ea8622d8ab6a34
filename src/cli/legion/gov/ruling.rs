//! `legion gov rule` and `resolve`.

use super::read;
use crate::cli::{Context, Outcome, Problem, args};
use crate::team::governance::{Award, GovCommand, Ruling};
use crate::team::{self, Command, SeatName, TaskId};
use crate::workflow::team::TeamSession;

#[derive(clap::Args)]
struct About {
    /// The task [default: the one that waits for this]
    id: Option<TaskId>,
    /// Give a seat up to 20 GT, or with a minus take them, as in developer-1=-10
    #[arg(long, value_name = "SEAT=N", value_parser = adjustment)]
    adjust: Vec<(SeatName, i32)>,
}

#[derive(clap::Args)]
pub struct Rule {
    #[command(flatten)]
    about: About,
    /// accept lets the work go on, rework sends it back, and escalate leaves it to the Council
    #[arg(long, ignore_case = true, value_parser = args::word::<Award>())]
    verdict: Award,
    /// What you found, and where
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: String,
}

#[derive(clap::Args)]
pub struct Resolve {
    #[command(flatten)]
    about: About,
    /// What the Council said
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    ruling: String,
    /// accept sides with the developer, and lets the work go on as it is
    #[arg(long, default_value = "rework", ignore_case = true, value_parser = args::word::<Award>())]
    verdict: Award,
}

fn adjustment(text: &str) -> Result<(SeatName, i32), &'static str> {
    let parse = |(seat, amount): (&str, &str)| {
        seat.trim().to_lowercase().parse().ok().zip(amount.trim().parse().ok())
    };
    text.split_once('=').and_then(parse).ok_or("give SEAT=N, as in developer-1=+10")
}

impl About {
    fn ruling(
        self,
        session: &TeamSession,
        waits: fn(&team::Task) -> bool,
        verdict: Award,
        evidence: String,
    ) -> Result<Ruling, Problem> {
        let team = session.read()?;
        let own = team.assignment_of(&session.by.id).map(|(task, _)| task);
        let waiting: Vec<&TaskId> = own.map_or_else(
            || team.tasks.iter().filter(|task| waits(task)).map(team::Task::id).collect(),
            |task| vec![task.id()],
        );
        let task = match (self.id, &waiting[..]) {
            (Some(id), _) => session.context(&team).task(&id)?.id().clone(),
            (None, [only]) => (*only).clone(),
            (None, _) => {
                return Err(team::Refusal::WhichTask { waiting: waiting.len() }.into());
            }
        };
        Ok(Ruling { task, verdict, evidence, adjust: self.adjust })
    }
}

impl Rule {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let ruling =
            self.about.ruling(session, team::Task::is_before_the_inspector, self.verdict, self.evidence)?;
        session.run(Command::Gov(GovCommand::Rule(ruling)))?;
        read::status(cx, session)
    }
}

impl Resolve {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let ruling =
            self.about.ruling(session, team::Task::waits_for_the_council, self.verdict, self.ruling)?;
        session.resolve(&ruling.task, &ruling.evidence, Command::Gov(GovCommand::Resolve(ruling.clone())))?;
        read::status(cx, session)
    }
}
