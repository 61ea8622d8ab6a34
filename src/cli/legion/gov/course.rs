//! `legion gov start`, `dispatch`, `pause`, `resume`, `abort` and `budget`.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

use super::read;
use crate::base::process::exec::Exec;
use crate::base::time;
use crate::cli::dispatching::{self, RunOptions};
use crate::cli::legion::team::read_plan;
use crate::cli::{Context, Outcome, Problem, args, environment, views};
use crate::decision::{Privilege, Scope};
use crate::dispatch::Until;
use crate::run::{RunRequest, drive, prepare};
use crate::team::governance::{GovCommand, Profile, Stage};
use crate::team::store::{Entry, Teams};
use crate::team::{Command, Refusal};
use crate::workflow::team::{TeamSession, posture};

const EXAMPLE: &str = "\
A plan:

  mission: Add rate limiting
  governed: true
  profile: api-security          # general | ml | product | api-security
  limits: {reworks: 3, fix_cycles: 2, tokens: 5000000}
  checks: [cargo test]
  roles:
    developer: {harness: claude, count: 2}
    reviewer: {harness: codex}
    tester: {harness: gemini}
    inspector: {harness: claude}
  tasks:
    - {id: T1, title: Token bucket, touches: src/limit, criteria: [A burst gets 429]}
    - {id: T2, title: Document it, depends_on: [T1]}

`fleet run` takes the same plan, and dispatches every stage itself.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Start {
    /// The plan file, or - for standard input
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// The checklist for reviews and tests, in place of the plan's
    #[arg(long, ignore_case = true, value_parser = args::word::<Profile>())]
    profile: Option<Profile>,
    /// A budget of model tokens, in place of the plan's
    #[arg(long, visible_alias = "budget", value_name = "N")]
    tokens: Option<usize>,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Args)]
pub struct Budget {
    /// The most model tokens
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
    /// The most dispatches
    #[arg(long, value_name = "N")]
    dispatches: Option<u32>,
}

impl Start {
    pub fn run(self, cx: &Context) -> Outcome {
        let (teams, mut plan) = (Teams::of(cx.open()?), read_plan(cx, &self.plan)?);
        let wanted = plan.governed.get_or_insert_default();
        (wanted.profile, wanted.tokens) = (self.profile.or(wanted.profile), self.tokens.or(wanted.tokens));
        let request = self.options.request(RunRequest {
            plan: Some(plan),
            plan_file: Some(self.plan),
            ..RunRequest::default()
        });
        let mut prepared = prepare::prepare(teams.roster, &cx.env, request, &cx.catch_interrupt()?)?;
        dispatching::require_ready(cx, &prepared.prerequisites(&crate::cli::environment::all()))?;
        drop(dispatching::begin(cx, &mut prepared)?);
        read::status(cx, &TeamSession::open(teams.roster, &cx.env, Some(prepared.team.id().as_str()))?)
    }
}

pub fn dispatch(cx: &Context, session: &TeamSession, stage: Option<Stage>, wait: bool) -> Outcome {
    let team = session.read()?;
    // A dispatcher that was killed after the end may have left ships to close.
    if team.ended.is_none() || stage.is_some() {
        session.teams.meter(&team)?;
        session.run(Command::Gov(GovCommand::Dispatch(stage)))?;
    }
    tend(cx, session, if wait { Until::Stuck } else { Until::Ticked })?;
    let team = session.read()?;
    let stopped = match team.escalation() {
        _ if team.ended.is_some() => None,
        Some(matter) if team.governance.as_ref().is_some_and(|run| !run.open) => {
            Some(Refusal::Escalated { team: team.id().clone(), matter: matter.to_string() })
        }
        _ => session.context(&team).running().err(),
    };
    match stopped {
        Some(refusal) => {
            views::team::refused(cx, session.context(&team), read::summary(session, &team)?, refusal)
        }
        None => read::status(cx, session),
    }
}

pub fn pause(cx: &Context, session: &TeamSession, why: Option<String>) -> Outcome {
    session.run(Command::Gov(GovCommand::Pause(why)))?;
    read::status(cx, session)
}

pub fn resume(cx: &Context, session: &TeamSession, wait: bool) -> Outcome {
    let team = session.read()?;
    session.context(&team).run()?;
    if team.is_aborted() {
        // Whoever ended it may take that back. Anyone else needs the Council's permission.
        let last: Option<Entry> = session.teams.entries(team.id())?.pop();
        if last.is_none_or(|entry| entry.by.id != session.by.id) {
            cx.authorize(Scope::new(Privilege::Delegate, format!("the aborted run {}", team.id())))?;
        }
        session.run(Command::Resume)?;
        posture::hold_for_the_run(session.teams.roster, &team.charter.orchestrator)?;
    }
    let team = session.read()?;
    if team.ended.is_none() && (team.escalation().is_none() || team.halted.is_some()) {
        session.run(Command::Resume)?;
    }
    dispatch(cx, session, None, wait)
}

pub fn abort(cx: &Context, session: &TeamSession, reason: String) -> Outcome {
    let team = session.read()?;
    session.context(&team).run()?;
    session.teams.meter(&team)?;
    session.dissolve(Some(reason))?;
    tend(cx, session, Until::Stuck)?;
    read::status(cx, session)
}

impl Budget {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let (Self { tokens, dispatches }, team) = (self, session.read()?);
        let terms = &session.context(&team).run()?.terms;
        if terms.is_raised_by(tokens, dispatches) {
            // A decision is not to be spent on an order that will be refused.
            session
                .context(&team)
                .orchestrator("change the budget")
                .map_err(|refusal| session.context(&team).refuse(refusal))?;
            let revision = Some(format!("{}/{}", tokens.unwrap_or_default(), dispatches.unwrap_or_default()));
            cx.authorize(Scope {
                revision,
                ..Scope::new(Privilege::Delegate, format!("a larger budget for {}", team.id()))
            })?;
        }
        if tokens.is_some() || dispatches.is_some() {
            session.run(Command::Gov(GovCommand::Budget { tokens, dispatches }))?;
        }
        read::status(cx, session)
    }
}

/// Sees to the ships of the open wave. An agent's harness would end a long call, and the landing with it, so
/// another process does that for an agent, which waits only for a while.
fn tend(cx: &Context, session: &TeamSession, until: Until) -> Outcome {
    let (Until::Stuck, Some(patience)) = (until, cx.agents_patience()) else {
        return see_wave_out(cx, session, until);
    };
    let start = Instant::now();
    dispatching::prepare_again(cx, session)?;
    let tender = Exec::new(environment::sibling("legion")?).arg("--space").arg(cx.hub.root());
    let mut tender = tender
        .args(["gov", "dispatch", "--tend", "--team", session.id.as_str()])
        .in_own_process_group()
        .into_command();
    let mut tender = tender
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| Problem::failed("io", error))?;
    match time::poll(patience.saturating_sub(start.elapsed()), || tender.try_wait().ok()?) {
        // What stopped it will stop this too, and be told.
        Some(status) if !status.success() => see_wave_out(cx, session, Until::Ticked),
        _ => Ok(()),
    }
}

/// Dispatches the open wave, or leaves that to a dispatcher that is doing it already.
pub fn see_wave_out(cx: &Context, session: &TeamSession, until: Until) -> Outcome {
    if drive::leave_wave_to_dispatcher(session, until)? {
        return Ok(());
    }
    dispatching::finish_open_work(cx, session, until)
}
