//! `fleet stop`, `tell`, `take`, `give`, `add` and `cancel`.

use super::jump;
use crate::cli::output::{Cell, Format, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, environment};
use crate::run::{follow_up, stop};
use crate::team::store::dispatcher_lock;
use crate::team::{Assignee, Command, Role, Task, TaskId, TaskSpec, Team};
use crate::unit::history::Turn;
use crate::unit::{Roster, Unit, UnitError, UnitId, authority};
use crate::workflow::select::Wanted;
use crate::workflow::team::TeamSession;

#[derive(clap::Args, Default)]
pub struct Which {
    /// The run [default: this repository's current one, else its last]
    #[arg(long, value_name = "ID")]
    team: Option<String>,
}

#[derive(clap::Args)]
pub struct Stop {
    /// Only this task [default: the whole run]
    task: Option<TaskId>,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct Tell {
    /// The task
    #[arg(required_unless_present = "all")]
    task: Option<TaskId>,
    /// Your order
    #[arg(allow_hyphen_values = true, required_unless_present = "all")]
    text: Option<String>,
    /// Give this order to every task, also those that are yet to start
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["task", "text"])]
    all: Option<String>,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct Add {
    /// What is to be done
    #[arg(required_unless_present = "requested")]
    title: Option<String>,
    /// Adopt this follow-up from `fleet report`. If its run has ended, a new one is formed on the same terms
    #[arg(long, value_name = "ID", conflicts_with = "title")]
    requested: Option<String>,
    /// Its id [default: the next of T1, T2 and so on]
    #[arg(long)]
    id: Option<TaskId>,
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
    /// The task
    pub task: TaskId,
    #[command(flatten)]
    pub which: Which,
}

impl Which {
    pub fn open<'c>(&self, cx: &'c Context, task: Option<&TaskId>) -> Result<TeamSession<'c>, Problem> {
        Ok(TeamSession::find(cx.open()?, &cx.env, self.team.as_deref(), Wanted::Run(task))?)
    }

    /// Opens the run for a command that shows every task's work.
    pub fn overseen<'c>(&self, cx: &'c Context, task: Option<&TaskId>) -> Result<TeamSession<'c>, Problem> {
        let session = self.open(cx, task)?;
        authority::require_unspawned(&session.caller, "look over a whole run")?;
        Ok(session)
    }
}

/// What `pick` makes of the task that `name` stands for, if it is a task of the run that is meant.
pub fn as_task<T>(cx: &Context, name: &str, pick: impl FnOnce(&Team, &Task) -> Option<T>) -> Option<T> {
    let id = name.parse().ok()?;
    let session = Which::default().open(cx, Some(&id)).ok()?;
    let team = session.teams.load(&session.id).ok()??;
    pick(&team, team.task(&id)?)
}

/// `name` if it is a unit's; else, if it is a task's, the id of that task's ship.
pub fn ship_name(cx: &Context, name: &str) -> Result<String, Problem> {
    let ship = match cx.open()?.resolve(name) {
        Err(UnitError::Unknown { .. }) => {
            as_task(cx, name, |_, task| Some(task.current_ship()?.id.to_string()))
        }
        _ => None,
    };
    Ok(ship.unwrap_or_else(|| name.to_owned()))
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
    if team.ended.is_none() && !dispatcher_lock::is_running(session.teams, team.id()) {
        cx.out.hint("no dispatcher is running: fleet run --resume");
    }
    Ok(())
}

impl Stop {
    pub fn run(self, cx: &Context) -> Outcome {
        let session = self.which.open(cx, self.task.as_ref())?;
        let stopped = stop::stop(&session, self.task.as_ref())?;
        for ship in &stopped.taken {
            cx.out.warn(format!("{ship} runs on, since you have taken it"));
        }
        let fields = vec![
            ("team", Cell::of(&session.id)),
            ("task", Cell::of(&self.task)),
            ("status", Cell::of("stopped")),
            ("ships", Cell::of(&stopped.ships)),
        ];
        cx.show(View::record(fields).without_empty())?;
        cx.out.hint(match session.read()?.ended {
            Some(_) => "that run had ended already: `fleet report` shows it",
            None => "the work is kept: fleet run --resume",
        });
        Ok(())
    }
}

impl Tell {
    pub fn run(self, cx: &Context) -> Outcome {
        let session = self.which.open(cx, self.task.as_ref())?;
        let Some((task, words)) = self.task.zip(self.text) else {
            session.call_back(Command::TellAll { words: self.all.unwrap_or_default() })?;
            return cx
                .show(View::record(vec![("team", Cell::of(&session.id)), ("status", Cell::of("told"))]));
        };
        let team = session.call_back(Command::Tell { task: task.clone(), words })?.team;
        show(cx, &session, &team, &task, "told")
    }
}

impl Add {
    pub fn run(self, cx: &Context) -> Outcome {
        let (session, mut id) = (self.which.open(cx, None)?, TaskId::last());
        let note = self.requested.map(|id| follow_up::find(&session, &id)).transpose()?;
        let ended = note.as_ref().map(|_| session.read()).transpose()?.filter(follow_up::can_be_followed);
        let title = note.map(|note| note.text).or(self.title).unwrap_or_default();
        let define = |team: &Team| {
            id = self.id.unwrap_or_else(|| team.free_id());
            let assigned_to = Some(Assignee::Role(Role::Developer));
            TaskSpec {
                assigned_to,
                depends_on: self.after,
                checks: self.check,
                ..TaskSpec::new(id.clone(), title)
            }
        };
        let changed = match ended {
            Some(ended) => follow_up::form_sequel(&session, &ended, define(&ended))?,
            None => session.run_with(|team| Ok(Command::Add { tasks: vec![define(team)], adopt: false }))?,
        };
        show(cx, &session, &changed.team, &id, "pending")
    }
}

impl OfTask {
    pub fn cancel(self, cx: &Context) -> Outcome {
        let session = self.which.open(cx, Some(&self.task))?;
        let changed = session
            .call_back(Command::Defer { task: self.task.clone(), reason: "you cancelled it".into() })?;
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
        show(cx, &session, &changed.team, &self.task, "deferred")
    }

    /// Hands the task's ship to the person and jumps there, or hands it back.
    pub fn hand_over(self, cx: &Context, taken: bool) -> Outcome {
        let session = self.which.open(cx, Some(&self.task))?;
        let (roster, team) = (session.teams.roster, session.read()?);
        let ctx = session.context(&team);
        let task = ctx.council("take or give a ship").and_then(|()| ctx.task(&self.task))?;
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
