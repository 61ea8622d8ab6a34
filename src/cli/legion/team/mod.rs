//! `legion team`, and what the other team commands share.

mod ending;
pub mod envelope;
mod form;
mod record;
pub mod trail;

use std::path::Path;

use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, views};
use crate::team::plan::{MAX_FILE, Plan};
use crate::team::store::{Changed, Teams};
use crate::team::{self, Status, Team};
use crate::workflow::team::TeamSession;

#[derive(clap::Args)]
pub struct Which {
    /// The team [default: yours; for the Council, this repository's]
    #[arg(long, value_name = "ID", global = true)]
    pub team: Option<String>,
}

#[derive(clap::Args)]
pub struct Group {
    #[command(flatten)]
    which: Which,
    #[command(subcommand)]
    command: Command,
}

// A team may also be named as a plain argument.
#[derive(clap::Args)]
struct Named {
    /// The team, in place of --team
    #[arg(value_name = "TEAM")]
    name: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Form a team, with yourself as its orchestrator
    Form(Box<form::Form>),
    /// List the teams
    List,
    /// Show a team
    Show(Named),
    /// Give a unit a seat: a vacant one, that of a member who has exited, or a new one
    Enroll(form::Enroll),
    /// Stop all claiming, submitting, reviewing and accepting
    Pause {
        #[command(flatten)]
        named: Named,
        /// What to tell the members
        #[arg(long, default_value = "the lead paused it")]
        reason: String,
    },
    /// Let a paused team go on
    Resume(Named),
    /// Print all that has happened in a team
    Log(Named),
    /// Replay a team's journal against the rules and the files
    Audit(Named),
    /// Say whether the team could end cleanly. Exits 3 if not
    Gate(Named),
    /// End the team and write its envelope. If work is unfinished, send that back
    Dissolve(ending::Dissolve),
}

impl Which {
    pub fn session<'c>(&self, cx: &'c Context) -> Result<TeamSession<'c>, Problem> {
        Ok(TeamSession::open(cx.open()?, &cx.env, self.team.as_deref())?)
    }
}

impl Group {
    pub fn run(self, cx: &Context) -> Outcome {
        let session =
            |named: &Named| Which { team: named.name.clone().or(self.which.team.clone()) }.session(cx);
        let run =
            |named, command| session(named).and_then(|session| changed(cx, &session, &session.run(command)?));
        match &self.command {
            Command::Form(form) => form.run(cx),
            Command::List => list(cx),
            Command::Show(named) => session(named).and_then(|session| {
                let team = session.read()?;
                views::team::show(cx, &team, &session.by, views::team::team(session.teams, &team))
            }),
            Command::Enroll(enroll) => enroll.run(cx, &self.which.session(cx)?),
            Command::Pause { named, reason } => run(named, team::Command::Pause { reason: reason.clone() }),
            Command::Resume(named) => run(named, team::Command::Resume),
            Command::Log(named) => record::log(cx, &session(named)?),
            Command::Audit(named) => record::audit(cx, &session(named)?),
            Command::Gate(named) => ending::gate(cx, &session(named)?),
            Command::Dissolve(dissolve) => dissolve.run(cx, &session(&dissolve.named)?),
        }
    }
}

pub fn read_plan(cx: &Context, file: &Path) -> Result<Plan, Problem> {
    parse_plan(cx, file, &args::read_text(file, "plan", MAX_FILE)?).map_err(|cause| bad_plan(file, &cause))
}

/// The plan that `file` holds as `text`.
pub fn parse_plan(cx: &Context, file: &Path, text: &str) -> Result<Plan, String> {
    if text.len() > MAX_FILE {
        return Err(format!("it is over the limit of {} MiB", MAX_FILE >> 20));
    }
    let plan = Plan::parse(text)?;
    if plan.hides_checks() && crate::git::is_tracked(&cx.env.cwd.join(file)) {
        let file = file.display();
        cx.out.warn(format!(
            "{file} is tracked by git, so its hidden checks are in every worktree; keep it outside"
        ));
    }
    Ok(plan)
}

pub fn bad_plan(file: &Path, cause: &str) -> Problem {
    Problem::failed("bad-plan", format!("{}: {cause}", file.display()))
        .hint("nothing was changed; correct the file and try again")
}

fn changed(cx: &Context, session: &TeamSession, changed: &Changed) -> Outcome {
    views::team::show(cx, &changed.team, &session.by, views::team::team(session.teams, &changed.team))
}

fn list(cx: &Context) -> Outcome {
    let store = Teams::of(cx.open()?);
    let mut teams: Vec<Team> =
        store.ids()?.iter().filter_map(|id| cx.hub.ok_or_warn(store.load(id))?).collect();
    teams.sort_by_key(|team| team.charter.formed_at);
    let row = |team: &Team| {
        vec![
            Cell::of(team.id()).tone(Tone::Strong),
            Cell::of(team.status()),
            Cell::of(&team.charter.orchestrator.handle),
            Cell::of(team.tasks.iter().filter(|task| task.status == Status::Complete).count()),
            Cell::of(team.tasks.len()),
            Cell::of(&team.charter.mission),
        ]
    };
    let columns = ["id", "status", "orchestrator", "complete", "tasks"]
        .into_iter()
        .zip([0, 0, 3, 2, 2])
        .map(|(name, rank)| Column::new(name).expendable(rank));
    let columns = columns.chain([Column::new("mission").elastic()]).collect();
    cx.show(View::list(List {
        name: "teams",
        columns,
        rows: teams.iter().map(row).collect(),
        summary: count(teams.len(), "team"),
    }))
}
