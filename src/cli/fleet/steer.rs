//! `fleet stop`, `tell`, `take`, `give`, `add` and `cancel`.

use super::jump;
use crate::cli::naming::Work;
use crate::cli::output::{Cell, Format, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, dispatching, environment};
use crate::dispatch::Until;
use crate::run::{follow_up, stop};
use crate::team::store::dispatcher_lock;
use crate::team::{Assignee, Command, Role, Status, Task, TaskId, TaskSpec, Team};
use crate::unit::history::Turn;
use crate::unit::{Roster, Unit, UnitId, authority};
use crate::workflow::select::Wanted;
use crate::workflow::team::TeamSession;
use crate::workflow::{WorkflowError, send};

#[derive(clap::Args, Default)]
pub struct Which {
    /// The run [default: this repository's current one, else its last]
    #[arg(long, value_name = "ID")]
    team: Option<String>,
}

#[derive(clap::Args)]
pub struct Stop {
    /// Only this task, or this ship [default: the whole run]
    #[arg(value_name = "TASK|SHIP")]
    name: Option<String>,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct Tell {
    /// The task, or a ship
    #[arg(value_name = "TASK|SHIP", required_unless_present = "all")]
    name: Option<String>,
    /// Your order. For a task that has landed, it becomes a follow-up task
    #[arg(allow_hyphen_values = true, required_unless_present = "all")]
    text: Option<String>,
    /// Give this order to every task, also those that are yet to start
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["name", "text"])]
    all: Option<String>,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct Add {
    /// What is to be done
    #[arg(required_unless_present = "requested")]
    title: Option<String>,
    /// Make a task of this follow-up from `fleet report`. If its run has ended, a new one starts with the same settings
    #[arg(long, value_name = "ID", conflicts_with = "title")]
    requested: Option<String>,
    /// Its id [default: the next of T1, T2 and so on]
    #[arg(long)]
    id: Option<TaskId>,
    /// More about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = args::filled)]
    description: Option<String>,
    /// Something that the reviewer must find true; repeatable
    #[arg(long, visible_alias = "criteria", value_name = "TEXT", allow_hyphen_values = true, value_parser = args::filled)]
    criterion: Vec<String>,
    /// A task that must land first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<TaskId>,
    /// A command that must pass for it, besides the run's
    #[arg(long, value_name = "CMD", value_parser = args::filled)]
    check: Vec<String>,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct OfTask {
    /// The task, or its ship
    task: String,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct Cancel {
    /// The task, or its ship
    #[arg(required_unless_present = "all")]
    task: Option<String>,
    /// End the whole run for good. What has landed stays, and unfinished work is kept on its branches
    #[arg(long, conflicts_with = "task")]
    all: bool,
    #[command(flatten)]
    which: Which,
}

impl Which {
    /// The task or the ship called `name`.
    pub fn work<'c>(&self, cx: &'c Context, name: &str) -> Result<Work<'c>, Problem> {
        cx.work(name, self.team.as_deref())
    }

    /// The task called `name`, and its run.
    fn task<'c>(&self, cx: &'c Context, name: &str) -> Result<(TeamSession<'c>, TaskId), Problem> {
        match self.work(cx, name)? {
            Work::Task(session, id) => Ok((session, id)),
            Work::Ship(unit) => {
                let handle = unit.handle;
                Err(Problem::failed(
                    "unknown-task",
                    format!("{handle} is a ship that no run started, and this needs a task"),
                )
                .hint(format!("`fleet jump {handle}` goes to it, and `legion unit close {handle}` ends it")))
            }
        }
    }

    /// The run that is meant.
    pub fn open<'c>(&self, cx: &'c Context) -> Result<TeamSession<'c>, Problem> {
        Ok(TeamSession::find(cx.open()?, &cx.env, self.team.as_deref(), Wanted::Run(None))?)
    }

    /// Opens the run for a command that shows every task's work.
    pub fn overseen<'c>(&self, cx: &'c Context) -> Result<TeamSession<'c>, Problem> {
        let session = self.open(cx)?;
        authority::require_unspawned(&session.caller, "view a whole run")?;
        Ok(session)
    }
}

fn show_ship(cx: &Context, unit: &Unit, status: &str) -> Outcome {
    cx.show(View::record(vec![
        ("id", Cell::of(&unit.id)),
        ("handle", Cell::of(&unit.handle).tone(Tone::Strong)),
        ("status", Cell::of(status)),
    ]))
}

/// Marks a ship as the person's, or takes that mark away. Its deadline then starts afresh.
pub fn set_taken(cx: &Context, roster: Roster, ship: &UnitId, taken: bool) -> Result<Unit, Problem> {
    let (_, unit) = cx.controlled(roster, ship.as_str(), "take")?;
    let editor = roster.edit()?;
    if unit.taken != taken {
        let (turn, how) = if taken { (Turn::Paused, "taken") } else { (Turn::Resumed, "given back") };
        editor.note(ship, turn, how)?;
    }
    Ok(editor.update(ship, |unit| unit.taken = taken)?)
}

fn show(cx: &Context, session: &TeamSession, team: &Team, task: &TaskId, status: &str) -> Outcome {
    let task = session.context(team).task(task)?.id();
    cx.show(View::record(vec![
        ("team", Cell::of(team.id())),
        ("id", Cell::of(task).tone(Tone::Strong)),
        ("status", Cell::of(status)),
    ]))?;
    if team.is_run() && team.ended.is_none() && !dispatcher_lock::is_running(session.teams, team.id()) {
        cx.out.hint("the run is not going at the moment; to continue it: fleet resume");
    }
    Ok(())
}

impl Stop {
    pub fn run(self, cx: &Context) -> Outcome {
        let (session, task) = match self.name.map(|name| self.which.work(cx, &name)).transpose()? {
            None => (self.which.open(cx)?, None),
            Some(Work::Task(session, id)) => (session, Some(id)),
            Some(Work::Ship(unit)) => {
                let (roster, handle) = (cx.open()?, &unit.handle);
                cx.controlled(roster, unit.id.as_str(), "stop")?;
                stop::stop_ship(roster, &unit)?;
                show_ship(cx, &unit, "stopped")?;
                cx.out.hint(format!(
                    "its worktree and mail are kept; to start it again: fleet resume {handle}"
                ));
                return Ok(());
            }
        };
        let stopped = stop::stop(&session, task.as_ref())?;
        for ship in &stopped.taken {
            cx.out.warn(format!("{ship} keeps running, since you have taken it"));
        }
        let fields = vec![
            ("team", Cell::of(&session.id)),
            ("task", Cell::of(&task)),
            ("status", Cell::of("stopped")),
            ("ships", Cell::of(&stopped.ships)),
        ];
        cx.show(View::record(fields).without_empty())?;
        cx.out.hint(match session.read()?.ended {
            Some(_) => "that run had ended already: `fleet report` shows it",
            None => "the work is kept; to continue: fleet resume",
        });
        Ok(())
    }
}

impl Tell {
    pub fn run(self, cx: &Context) -> Outcome {
        let Some((name, words)) = self.name.zip(self.text) else {
            let session = self.which.open(cx)?;
            session.call_back(Command::TellAll { words: self.all.unwrap_or_default() })?;
            return cx
                .show(View::record(vec![("team", Cell::of(&session.id)), ("status", Cell::of("told"))]));
        };
        match self.which.work(cx, &name)? {
            Work::Task(session, task) if has_landed(&session.read()?, &task) => {
                follow(cx, &session, &task, &words)
            }
            Work::Task(session, task) => {
                let team = session.call_back(Command::Tell { task: task.clone(), words })?.team;
                show(cx, &session, &team, &task, "told")
            }
            Work::Ship(unit) => {
                send::order(cx.open()?, &cx.env, &unit, words)?;
                show_ship(cx, &unit, "told")
            }
        }
    }
}

fn has_landed(team: &Team, id: &TaskId) -> bool {
    team.is_run() && team.task(id).is_some_and(|task| task.status == Status::Complete && !id.is_final())
}

/// Makes a task of an order for one that has landed.
fn follow(cx: &Context, session: &TeamSession, id: &TaskId, words: &str) -> Outcome {
    args::filled(words).map_err(|_| Problem::usage("the order is empty"))?;
    let own = session.read()?;
    let ctx = session.context(&own);
    let first = ctx.council("give an order").and_then(|()| ctx.task(id))?;
    let repository =
        own.charter.project().ok_or_else(|| WorkflowError::NoRepository(own.id().clone()))?.open()?;
    if let Some(run) = &own.run_config {
        follow_up::require_work(&repository, run, first)?;
    }
    let mut added = id.clone();
    let changed = follow_up::add(session, &cx.env, &cx.catch_interrupt()?, |team| {
        let spec = follow_up::of_order((session.teams, team), &repository, first, words);
        added = spec.id.clone();
        spec
    })?;
    cx.out.hint(format!("{id} is done, so this is its follow-up"));
    show(cx, session, &changed.team, &added, "pending")
}

impl Add {
    pub fn run(self, cx: &Context) -> Outcome {
        let (session, mut id) = (self.which.open(cx)?, TaskId::last());
        let note = self.requested.map(|id| follow_up::find(&session, &id)).transpose()?;
        let is_a_follow_up = note.is_some();
        let title = note.map(|note| note.text).or(self.title).unwrap_or_default();
        let define = |team: &Team| {
            id = self.id.unwrap_or_else(|| team.free_id());
            let assigned_to = Some(Assignee::Role(Role::Developer));
            TaskSpec {
                assigned_to,
                description: self.description,
                criteria: self.criterion,
                depends_on: self.after.into_iter().map(|name| team.full_id(name)).collect(),
                checks: self.check,
                ..TaskSpec::new(id.clone(), title)
            }
        };
        let changed = if is_a_follow_up {
            follow_up::add(&session, &cx.env, &cx.catch_interrupt()?, define)?
        } else {
            session.run_with(|team| Ok(Command::Add { tasks: vec![define(team)], adopt: false }))?
        };
        show(cx, &session, &changed.team, &id, "pending")
    }
}

impl Cancel {
    pub fn run(self, cx: &Context) -> Outcome {
        let Some(name) = &self.task else { return self.end_run(cx) };
        let (session, id) = self.which.task(cx, name)?;
        let changed =
            session.call_back(Command::Defer { task: id.clone(), reason: "you cancelled it".into() })?;
        let dropped = changed.events.iter().filter_map(|event| match event {
            crate::team::Event::Moved { task, to: crate::team::Status::Deferred, .. } => Some(task),
            _ => None,
        });
        for (index, task) in dropped.enumerate() {
            stop::stop_ships(session.teams.roster, &changed.team, Some(task))?;
            if index > 0 {
                cx.out.warn(format!("{task} depends on it, and is cancelled too"));
            }
        }
        show(cx, &session, &changed.team, &id, "deferred")
    }

    fn end_run(&self, cx: &Context) -> Outcome {
        let session = self.which.open(cx)?;
        let had_ended = session.read()?.ended.is_some();
        let team = stop::end(&session)?;
        if team.is_run() {
            dispatching::finish_open_work(cx, &session, Until::Stuck)?;
        }
        let left: Vec<_> = team.work().filter(|task| task.status != Status::Complete).map(Task::id).collect();
        let fields = vec![
            ("team", Cell::of(team.id())),
            ("status", Cell::of(team.status())),
            ("cancelled", Cell::of(left)),
        ];
        cx.show(View::record(fields).without_empty())?;
        cx.out.hint(if had_ended {
            "that run had ended already"
        } else {
            "what has landed stays: fleet report"
        });
        Ok(())
    }
}

impl OfTask {
    /// The task, and its run.
    pub fn open<'c>(&self, cx: &'c Context) -> Result<(TeamSession<'c>, TaskId), Problem> {
        self.which.task(cx, &self.task)
    }

    /// Hands the task's ship to the person and jumps there, or hands it back.
    pub fn hand_over(self, cx: &Context, taken: bool) -> Outcome {
        let (session, id) = self.open(cx)?;
        let (roster, team) = (session.teams.roster, session.read()?);
        let ctx = session.context(&team);
        let task = ctx.council("take or give a ship").and_then(|()| ctx.task(&id))?;
        let mut ships: Vec<_> =
            task.assignments.iter().filter_map(|assignment| roster.get(&assignment.ship.id).ok()?).collect();
        ships.retain(|unit| {
            if taken {
                !unit.is_retired() && task.current_ship().is_some_and(|ship| ship.id == unit.id)
            } else {
                unit.taken
            }
        });
        for unit in ships.iter() {
            set_taken(cx, roster, &unit.id, taken).map(drop)?;
        }
        let only_prints = |unit: &&mut Unit| taken && unit.prints && unit.screen_pane().is_some();
        for unit in ships.iter_mut().filter(only_prints) {
            *unit = environment::launching(&cx.env, |context| {
                Ok(stop::put_on_screen(roster, &team, unit, context))
            })??;
        }
        match (taken, ships.first()) {
            (false, _) => show(cx, &session, &team, task.id(), "given"),
            (true, None) => Err(Problem::failed("no-ship", format!("{} has no ship now", task.id()))
                .hint("`fleet stop TASK` keeps one from starting")),
            (true, Some(unit)) => {
                cx.out.hint(format!("it is yours until: fleet give {}", task.id()));
                match unit
                    .screen_pane()
                    .filter(|_| cx.out.format == Format::Table && !unit.has_provably_ended())
                {
                    Some(pane) => {
                        jump::enter(cx, unit, pane)?
                            .map(|mut attach| attach.status())
                            .transpose()
                            .map_err(Problem::output)?;
                        Ok(())
                    }
                    None if unit.remote.as_ref().is_some_and(|remote| remote.pane.is_none()) => {
                        show(cx, &session, &team, task.id(), "taken")
                    }
                    None => jump::to(cx, unit),
                }
            }
        }
    }
}
