//! Starting and driving the dispatcher, as `fleet run` and `legion gov` both do.

pub mod narration;

use std::num::NonZeroUsize;

use super::output::Tone;
use super::{Context, Problem, args, environment};
use crate::base::text::{count, some};
use crate::dispatch::preflight::Readiness;
use crate::dispatch::{DispatchError, Finish, News, Spawner, Until};
use crate::hub::lock::Lock;
use crate::mux::Mux;
use crate::remote::client::fitness::Checked;
use crate::run::drive::{self, Driving};
use crate::run::prepare::{self, Prepared};
use crate::run::{PullRequests, RunRequest};
use crate::ship::pane::LaunchContext;
use crate::status::needs::Kind;
use crate::team::store::Teams;
use crate::team::{AssignmentState, RunConfig, Team};
use crate::unit::Roster;
use crate::workflow::team::TeamSession;

#[derive(clap::Args, Default)]
pub struct RunOptions {
    /// Where the ships run [default: the multiplexer that you are in, else tmux]
    #[arg(long, ignore_case = true, value_parser = args::word::<Mux>())]
    mux: Option<Mux>,
    /// The most ships at work at once [default: one for each seat]
    #[arg(long, value_name = "N")]
    max: Option<NonZeroUsize>,
    /// The branch to land on; a new one is created from the current one [default: the current branch; in a ship's worktree, the one that it was cut from]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Land on a new branch cut from the fetched upstream, push it, and open a pull request with `gh`
    #[arg(long, conflicts_with = "into")]
    pr: bool,
    /// Open a pull request for each task, stacked where they depend on each other; --wait follows them
    #[arg(long, conflicts_with_all = ["into", "pr"])]
    pr_each: bool,
    /// Land tasks that have no check, marked as unverified
    #[arg(long)]
    no_check: bool,
    /// Stop and ask once the run's models have cost this many dollars [default: the plan's `budget`]
    #[arg(long, value_name = "N", value_parser = crate::team::plan::dollars)]
    budget_usd: Option<f64>,
    /// Start a governed run only once the Council has confirmed its charter
    #[arg(long)]
    confirm: bool,
}

impl RunOptions {
    pub fn request(self, request: RunRequest) -> RunRequest {
        let Self { mux, max, into, pr, pr_each, no_check, budget_usd, confirm } = self;
        RunRequest {
            mux,
            max: max.map(usize::from),
            into,
            pull_requests: pr.then_some(PullRequests::One).or(pr_each.then_some(PullRequests::Each)),
            unchecked: no_check,
            budget_usd,
            confirm,
            ..request
        }
    }
}

/// Warns of what the person should know, and refuses with all that they must do first.
pub fn require_ready(cx: &Context, readiness: &Readiness) -> Result<(), Problem> {
    let (blocking, others): (Vec<_>, Vec<_>) = readiness.needs.iter().partition(|each| each.blocks());
    for other in others {
        cx.out.warn(other.to_string());
    }
    if blocking.is_empty() {
        for account in &readiness.accounts {
            cx.out.hint(account);
        }
        return Ok(());
    }
    let list: String = blocking.iter().map(|each| format!("\n  {each}")).collect();
    Err(Problem::refused(
        "not-ready",
        format!("agents cannot work here unattended until these are fixed:{list}"),
    )
    .hint("no agent was started; fix each, and run this again"))
}

/// Warns of what each host remarks, and refuses with all that keeps any from working.
pub fn require_fit(cx: &Context, checked: &[Checked], hint: &str) -> Result<(), Problem> {
    let named = |each: &Checked, lines: Vec<String>| {
        lines.iter().map(|line| format!("{}: {line}", each.host.name)).collect::<Vec<_>>()
    };
    for remark in checked.iter().flat_map(|each| named(each, each.remarks())) {
        cx.out.warn(remark);
    }
    match &checked.iter().flat_map(|each| named(each, each.obstacles())).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        obstacles => Err(Problem::refused(
            "host-not-ready",
            format!("agents cannot work on these hosts until these are fixed:\n  {}", obstacles.join("\n  ")),
        )
        .hint(hint)),
    }
}

/// Runs the preflight, and returns the right to dispatch, unless another process keeps it.
pub fn begin(cx: &Context, prepared: &mut Prepared) -> Result<Option<Lock>, Problem> {
    // A run that is resumed goes on with the hosts that it can reach.
    if prepared.is_new() {
        require_fit(cx, &prepared.check_hosts()?, "no agent was started; fix each, and run this again")?;
    }
    let (progress, doing) = (cx.out.progress(), environment::command_line());
    let alone =
        prepared.begin(Roster::of(&cx.hub), &cx.env, &doing, &|news| narration::landing(&progress, news))?;
    let RunConfig { old_failures, .. } = &prepared.run_config;
    if prepared.is_new() && !old_failures.is_empty() {
        let (tests, target) = (count(old_failures.len(), "old failure"), prepared.run_config.goal());
        progress.warn(&format!("{target} has {tests}, which no task has to fix: {}", some(old_failures, 20)));
    }
    Ok(alone)
}

pub fn drive(
    cx: &Context,
    prepared: Prepared,
    alone: Lock,
    until: Until,
    stepwise: bool,
) -> Result<Finish, Problem> {
    let Prepared { team, run_config, spawner, .. } = &prepared;
    let (legion, progress) = (environment::sibling("legion")?, cx.out.progress());
    if !stepwise {
        progress.line(
            Tone::Strong,
            &format!(
                "{}: {} for {}{}",
                team.id(),
                count(team.work().count(), "task"),
                run_config.goal(),
                route(run_config, spawner)
            ),
        );
    }
    let tell = |news: News| match news {
        // The questions are printed in full when this returns.
        News::Needs(needs) if until == Until::Stuck => {
            for need in needs {
                let about = need.holds.first().filter(|_| need.kind == Kind::Ruling).unwrap_or(&need.id);
                progress.line(Tone::Bad, &format!("needs you: {about}; see `fleet needs`"));
            }
        }
        news => narration::tell(&cx.hub, &progress, news),
    };
    let environment = environment::all();
    let context = LaunchContext { legion: &legion, pane: cx.env.pane.as_ref(), environment: &environment };
    let id = team.id().clone();
    let finish = drive::drive(prepared, alone, Driving { context, until, stepwise, tell: &tell });
    finish.map_err(|error| match (error, Teams::of(Roster::of(&cx.hub)).load(&id)) {
        (error @ DispatchError::Interrupted, Ok(Some(team))) => {
            Problem::from(error).hint(after_interrupt(&team))
        }
        (error, _) => error.into(),
    })
}

/// Prepares the run of `session` as it is stored, with nothing new asked of it.
pub fn prepare_again<'h>(cx: &Context, session: &TeamSession<'h>) -> Result<Prepared<'h>, Problem> {
    let request = RunRequest { team: Some(session.id.to_string()), ..RunRequest::default() };
    Ok(prepare::prepare(session.teams.roster, &cx.env, request, &cx.catch_interrupt()?)?)
}

/// Finishes what is under way in a run, and opens no new stage. For a run that has ended, that is closing its ships
/// and worktrees.
pub fn finish_open_work(cx: &Context, session: &TeamSession, until: Until) -> Result<(), Problem> {
    let mut prepared = prepare_again(cx, session)?;
    if let Some(alone) = begin(cx, &mut prepared)? {
        drive(cx, prepared, alone, until, true)?;
    }
    Ok(())
}

/// For a run that opens pull requests, where it pushes and where it opens them, to end a line.
pub fn route(run_config: &RunConfig, spawner: &Spawner) -> String {
    let route = run_config.pull_request.as_ref().map(|upstream| upstream.route(&spawner.project.checkout));
    route.map(|route| format!("; it {route}")).unwrap_or_default()
}

fn after_interrupt(team: &Team) -> String {
    let working =
        team.assignments().filter(|(_, assignment)| assignment.state == AssignmentState::Running).count();
    match working {
        _ if team.ended.is_some() => "the run was ended; to see what had landed: fleet report".into(),
        0 => "nothing is lost; to continue: fleet resume".into(),
        _ => format!(
            "{} still working: `fleet stop` stops that, and `fleet resume` continues the run",
            if working == 1 { "1 ship is".into() } else { format!("{working} ships are") }
        ),
    }
}
