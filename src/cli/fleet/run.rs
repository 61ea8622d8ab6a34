//! `fleet run` and `fleet tick`.

use std::ffi::OsString;

use serde_json::Value;

use super::source::Source;
use crate::base::text::count;
use crate::base::time::Time;
use crate::cli::dispatching::{self, RunOptions};
use crate::cli::output::{Cell, Column, Format, List, Tone, View, object};
use crate::cli::views::message::with;
use crate::cli::{Context, Outcome, Problem, environment, views};
use crate::dispatch::reconcile::{self, Action, Timeouts};
use crate::dispatch::{Finish, Until, observe};
use crate::mux::{Mux, Placement};
use crate::run::prepare::{self, Prepared};
use crate::run::{RunError, RunRequest, ticks};
use crate::ship::pane::{self, Request};
use crate::status::report::{self, Report};
use crate::team::store::Teams;
use crate::team::{self, Status, Task};

const EXAMPLE: &str = "\
A checklist such as TODO.md needs only `fleet init` first. A plan can say more:
  mission: Add rate limiting
  checks: [cargo test]
  roles:
    developer: {harness: claude, count: 2}
    reviewer: {harness: codex}
  tasks:
    - {id: T1, title: Token bucket, criteria: [A burst above the limit gets 429]}
    - {id: T2, title: Document it, depends_on: [T1]}

It exits 0 when all has landed, and 3 when it is waiting for you: see `fleet needs`.";

// What both commands take.
#[derive(clap::Args, Default)]
pub struct Shared {
    /// The run [default: this repository's]
    #[arg(long, value_name = "ID")]
    team: Option<String>,
    #[command(flatten)]
    options: RunOptions,
    /// Show what would be spawned, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Run {
    #[command(flatten)]
    source: Source,
    /// Run only these tasks of the list, and those that they depend on
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',')]
    only: Vec<team::TaskId>,
    #[command(flatten)]
    staffing: super::staffing::StaffingOptions,
    /// Mark each task as done in its source, in the commit that lands it
    #[arg(long)]
    write_back: bool,
    /// Have a tester write each task's acceptance tests before its developer begins
    #[arg(long)]
    tests_first: bool,
    #[command(flatten)]
    shared: Shared,
    /// Continue a run that was stopped, interrupted or waiting for you
    #[arg(long)]
    resume: bool,
    /// Also do the tasks that have landed already
    #[arg(long, conflicts_with = "resume")]
    again: bool,
    /// When it needs you, stay until `fleet decide` has answered; with --pr-each, until all is merged
    #[arg(long)]
    wait: bool,
    /// Run in a pane of its own, so that you can close this terminal
    #[arg(long, conflicts_with = "dry_run")]
    detach: bool,
    /// This is that pane
    #[arg(long, hide = true)]
    detached: bool,
}

impl Run {
    pub fn run(self, cx: &Context) -> Outcome {
        if self.detached {
            // This fails only in a pane, which is apart from the terminal already.
            let _ = rustix::process::setsid();
        }
        let mut request = RunRequest {
            resume: self.resume,
            again: self.again,
            tests_first: self.tests_first,
            only: self.only,
            staffing: self.staffing.into(),
            ..RunRequest::default()
        };
        match self.source.read(cx)? {
            Some(read) if self.write_back && read.origin.is_none() => {
                return Err(Problem::usage("a plan has no place to mark a task as done")
                    .hint("leave out --write-back: running it again skips what has landed"));
            }
            Some(read) if read.origin.is_some() && read.plan.tasks.is_empty() && self.resume => {}

            Some(read) => {
                (request.plan, request.plan_file, request.origin) =
                    (Some(read.plan), self.source.path, read.origin);
                request.write_back = self.write_back.then(|| read.files.into_iter().collect::<Vec<_>>());
            }
            None if self.write_back || !self.source.check.is_empty() || !request.only.is_empty() => {
                return Err(Problem::usage("--only, --check and --write-back need a list of tasks")
                    .hint("name the list first: fleet run TODO.md --only ID"));
            }
            None => {}
        }
        self.shared.follow(cx, request, if self.wait { Until::Ended } else { Until::Stuck }, self.detach)
    }
}

/// Does what `fleet run --resume` does.
pub fn resume(cx: &Context, team: Option<String>) -> Outcome {
    let request = RunRequest { resume: true, ..RunRequest::default() };
    Shared { team, ..Shared::default() }.follow(cx, request, Until::Stuck, false)
}

impl Shared {
    pub fn tick(self, cx: &Context) -> Outcome {
        self.follow(cx, RunRequest::default(), Until::Ticked, false)
    }

    fn follow(self, cx: &Context, request: RunRequest, until: Until, detach: bool) -> Outcome {
        let (teams, interrupt) = (Teams::of(cx.open()?), cx.catch_interrupt()?);
        let request = RunRequest { team: self.team, ..self.options.request(request) };
        if !self.dry_run {
            let progress = cx.out.progress();
            let watcher = |news| dispatching::narration::landing(&progress, news);
            ticks::catch_up(teams.roster, &cx.env, &request, &interrupt, &watcher)?;
        }
        let mut prepared = match prepare::prepare(teams.roster, &cx.env, request, &interrupt) {
            Err(RunError::NothingOpen) => {
                return nothing_to_do(cx, "nothing-open", &[], "no item is open and ready");
            }
            Err(RunError::AllLanded(tasks, remark)) => {
                if let Some(remark) = remark {
                    cx.out.warn(remark);
                }
                return nothing_to_do(
                    cx,
                    "landed-already",
                    &tasks,
                    "every task has landed already; to do them again, add --again",
                );
            }
            prepared => prepared?,
        };
        // A tick may come every minute.
        if until != Until::Ticked || prepared.is_new() {
            dispatching::require_ready(cx, &prepared.prerequisites(&environment::all()))?;
        }
        for change in &prepared.changes {
            cx.out.warn(change);
        }
        if self.dry_run {
            return cx.show(dry_run(teams, &prepared));
        }
        let Some(alone) = dispatching::begin(cx, &mut prepared)? else {
            let fields = vec![
                ("team", Cell::of(prepared.team.id())),
                ("status", Cell::of("updated")),
                ("envelope", Cell::path(None)),
            ];
            cx.out.hint("the dispatcher that is running goes on with that");
            return cx.show(View::record(fields).without_empty());
        };
        if detach {
            let Prepared { team, run_config, lander, .. } = prepared;
            drop((lander, alone));
            return send_off(cx, teams, &team, run_config.mux, until);
        }
        conclude(cx, teams, &dispatching::drive(cx, prepared, alone, until, false)?)
    }
}

fn nothing_to_do(cx: &Context, status: &str, skipped: &[team::TaskId], why: &str) -> Outcome {
    let json = serde_json::json!({"team": null, "status": status, "landed": [], "deferred": [], "skipped": skipped, "envelope": null, "needs": []});
    cx.show(
        View::record(vec![("status", Cell::of(status)), ("skipped", Cell::of(skipped))]).with_json(json),
    )?;
    cx.out.hint(why);
    Ok(())
}

fn conclude(cx: &Context, teams: Teams, finish: &Finish) -> Outcome {
    let Finish { team, needs, pull_request } = finish;
    let envelope = team.ended.as_ref().map(|_| teams.file(team.id(), "envelope.md"));
    let ids = |wanted: fn(&Task) -> bool| {
        team.work().filter(|task| wanted(task)).map(|task| task.id().to_string()).collect::<Vec<_>>()
    };
    let briefly = |ids: Vec<String>| Cell::of(&ids).shown_as(crate::base::text::some(&ids, 12));
    let lost = report::lost(team);
    let mut landed = ids(|task| task.status == Status::Complete && !task.is_unchanged());
    landed.retain(|id| lost.keys().all(|lost| lost.as_str() != id));
    let pulls: Vec<_> = team.work().filter_map(|task| Some(&task.pull.as_ref()?.address)).collect();
    let is_with_people = team.open_pulls().next().is_some()
        && team.assignments().all(|(_, assignment)| assignment.state == team::AssignmentState::Over);
    let fields = vec![
        ("team", Cell::of(team.id()).tone(Tone::Strong)),
        (
            "status",
            Cell::of(if needs.is_some() {
                "needs-council"
            } else if is_with_people {
                "proposed"
            } else {
                team.status()
            }),
        ),
        ("into", Cell::of(team.run_config.as_ref().map(team::RunConfig::goal))),
        ("landed", briefly(landed)),
        ("noChange", briefly(ids(|task| task.status == Status::Complete && task.is_unchanged()))),
        ("deferred", briefly(ids(|task| task.status == Status::Deferred))),
        ("score", Cell::of(team::gate::mean(team))),
        ("envelope", Cell::path(envelope.as_deref())),
        ("pullRequest", Cell::of(pull_request)),
        ("pullRequests", Cell::of(pulls)),
    ];
    let json =
        with(object(&fields), "needs", needs.iter().flatten().map(views::need::json).collect::<Value>());
    if cx.out.format == Format::Table && (team.ended.is_some() || needs.is_some() || is_with_people) {
        super::report::show(cx, &Report::of(teams, team.id())?)?;
        cx.show(
            View::record(
                fields.into_iter().filter(|(name, _)| ["envelope", "pullRequest"].contains(name)).collect(),
            )
            .without_empty(),
        )?;
    } else {
        cx.show(View::record(fields).without_empty().with_json(json))?;
    }
    if is_with_people {
        cx.out.hint("to follow them until they are merged: fleet run --resume --wait");
    }
    match (&team.ended, needs) {
        (Some((team::Outcome::Clean, _)), _) | (None, None) => Ok(()),
        (Some((team::Outcome::Forced, _)), _) => {
            let hint = if team.is_aborted() {
                "to continue it: legion gov resume"
            } else {
                "to see what had landed: fleet report"
            };
            Err(Problem::refused("gate-failed", format!("{} was ended early", team.id()))
                .labelled("stopped:")
                .hint(hint))
        }
        (Some((outcome, _)), _) => {
            Err(Problem::refused("gate-failed", format!("{} ended {outcome}", team.id()))
                .hint(format!("legion envelope show {}", team.id())))
        }
        (None, Some(needs)) => {
            // At a terminal, the report above has shown the questions.
            let message = if cx.out.format == Format::Table {
                format!("the run needs {} from you.", count(needs.len(), "answer"))
            } else {
                let questions: Vec<_> =
                    needs.iter().map(|need| crate::base::text::clip(&need.question, 300)).collect();
                format!("{} needs you: {}", team.id(), questions.join("; "))
            };
            Err(Problem::refused("needs-council", message)
                .labelled("paused:")
                .hint("see `fleet needs`, answer with `fleet decide`, then run `fleet resume`"))
        }
    }
}

/// The first wave: what a pass would start now.
fn dry_run(teams: Teams, prepared: &Prepared) -> View {
    let Prepared { team, run_config, spawner, lander, .. } = prepared;
    // A governed run starts nothing until its first wave is opened. Any other team refuses this.
    let (team, by) = (&mut team.clone(), &team.charter.orchestrator);
    let _ = team::rules::step(
        team,
        by,
        Time::now(),
        &team::Command::Gov(team::governance::GovCommand::Dispatch(None)),
    );
    let team = &*team;
    let timeouts = Timeouts::of(team, &lander.settings);
    let ships = team.assignments().map(|(_, own)| (own.ship.id.clone(), observe::state(teams.roster, own)));
    let seen =
        observe::observations(teams, team, ships.collect(), spawner, timeouts, &mut Default::default());
    let posted = |action| match action {
        Action::Record(crate::team::RunEvent::Dispatched { task, duty, seat, choice }) => {
            Some((task, duty, team.seat(&seat)?, choice))
        }
        _ => None,
    };
    let spawns: Vec<_> = reconcile::next(team, &seen).actions.into_iter().filter_map(posted).collect();
    let has_hosts = !team.charter.hosts.is_empty();
    let row = |(task, duty, seat, choice): &(team::TaskId, team::Duty, &team::Seat, Option<team::Choice>)| {
        let spec = spawner.spec(seat.role, choice.as_ref());
        let host =
            choice.as_ref().and_then(|choice| choice.host.as_ref()).map_or("local", |host| host.as_str());
        [
            Cell::of(task).tone(Tone::Strong),
            Cell::of(duty),
            Cell::of(&seat.name),
            Cell::of(spec.map(|spec| spec.harness_name())),
            Cell::of(spec.and_then(|spec| spec.command.as_ref().or(spec.model.as_ref()))),
        ]
        .into_iter()
        .chain(has_hosts.then(|| Cell::of(host)))
        .collect()
    };
    let later: Vec<_> = team
        .work()
        .filter(|task| !task.status.is_done() && spawns.iter().all(|(id, ..)| id != task.id()))
        .map(|task| task.id())
        .collect();
    let list = List {
        name: "spawns",
        columns: ["task", "duty", "seat", "harness"]
            .map(Column::new)
            .into_iter()
            .chain([Column::new("runs").elastic()])
            .chain(has_hosts.then(|| Column::new("host")))
            .collect(),
        rows: spawns.iter().map(row).collect(),
        summary: format!(
            "{} now, to land on {}{}; later: {}",
            count(spawns.len(), "ship"),
            run_config.goal(),
            dispatching::route(run_config, spawner),
            if later.is_empty() { "only reviews".into() } else { crate::base::text::some(&later, 20) }
        ),
    };
    let view = View::list(list);
    let json = serde_json::json!({"team": team.id(), "status": "dry-run", "envelope": null, "into": run_config.goal(), "spawns": view.json(), "later": later});
    let route = run_config
        .pull_request
        .as_ref()
        .and_then(|upstream| upstream.repositories(&spawner.project.checkout));
    let (opens_in, pushes_to) = route.unzip();
    view.with_json(with(with(json, "pushesTo", pushes_to), "opensIn", opens_in))
}

/// Starts the dispatcher again in a pane.
fn send_off(cx: &Context, teams: Teams, team: &team::Team, mux: Mux, until: Until) -> Outcome {
    let program: [OsString; 3] =
        [environment::sibling("fleet")?.into(), "--space".into(), cx.hub.root().into()];
    let words = ["run", "--detached", "--team", team.id().as_str()]
        .into_iter()
        .chain((until == Until::Ended).then_some("--wait"));
    let (argv, log): (Vec<OsString>, _) =
        (program.into_iter().chain(words.map(OsString::from)).collect(), teams.file(team.id(), "run.log"));
    let (cwd, title) = (&cx.env.cwd, team.id().as_str());
    let request = Request { mux, placement: Placement::Tab, argv: &argv, cwd, title, log: &log };
    let pane = environment::launching(&cx.env, |context| pane::open(&request, context))?;
    let fields = vec![
        ("team", Cell::of(team.id()).tone(Tone::Strong)),
        ("status", Cell::of("detached")),
        ("envelope", Cell::path(None)),
        ("pane", views::unit::pane(Some(&pane))),
    ];
    cx.show(View::record(fields).without_empty())?;
    cx.out.hint(format!(
        "watch it: {}",
        views::unit::attach_command(&pane).unwrap_or_else(|| format!("tail -f {}", log.display()))
    ));
    Ok(())
}
