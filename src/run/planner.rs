//! Having an agent turn an idea into a plan, or refine a list. It reads a worktree and sends the plan as mail, so it writes nothing.

use std::time::{Duration, Instant};

use super::RunError;
use crate::base::process::interrupt::Interrupt;
use crate::base::time::Time;
use crate::dispatch::{DispatchError, role_spec};
use crate::hub::settings::Settings;
use crate::mail::Inbox;
use crate::mail::fence::fenced;
use crate::mail::listing::{Filter, Sender};
use crate::mail::waiting::Arrivals;
use crate::mux::{Mux, Placement};
use crate::ship::close::{self, Disposal};
use crate::ship::launch::{self, Launch, TurnInfo};
use crate::ship::pane::LaunchContext;
use crate::ship::run_spec::RunSpec;
use crate::ship::spawn::{Order, Place};
use crate::ship::turn;
use crate::ship::workplace::{ForRun, WorktreeRequest};
use crate::team::Role;
use crate::team::plan::faults::{self, PlanFault};
use crate::team::plan::{self, Plan, refine};
use crate::unit::activity::Activity;
use crate::unit::{Handle, Party, Posture, Roster, UnitId};
use crate::workflow::WorkflowError;
use crate::worktree::{Project, Setup};

/// How often faults go back to it.
const RETURNS: u32 = 3;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// What it tells whoever is waiting.
pub enum News<'n> {
    Started(&'n Handle),
    Faults(&'n [PlanFault]),
    /// It waits for a person.
    Asking(&'n Handle, &'n str),
}

/// What a planner starts from.
#[derive(Clone, Copy)]
pub enum Subject<'s> {
    Idea(&'s str),
    /// It may add order, criteria and paths to these tasks, and nothing else.
    List(&'s Plan),
}

/// One planner, yet to be spawned.
pub struct Planner<'h> {
    roster: Roster<'h>,
    project: Project,
    settings: Settings,
    /// Who asks, and gets the plan.
    by: Party,
    mux: Mux,
    pub spec: RunSpec,
    ship: Party,
}

impl<'h> Planner<'h> {
    /// The settings' `planner`, or else what the developers run on.
    pub fn new(
        roster: Roster<'h>,
        project: Project,
        settings: Settings,
        by: Party,
        mux: Mux,
    ) -> Result<Self, RunError> {
        let mut roles = Plan::default();
        roles.inherit(&settings.roles.0).map_err(WorkflowError::BadRoles)?;
        let developers = roles.role_configs.iter().find(|role_config| role_config.role == Role::Developer);
        let own = plan::planner(&settings.roles.0).map_err(WorkflowError::BadRoles)?;
        let role_config = own.as_ref().or(developers).ok_or(RunError::NoPlanner)?;
        let mut spec = role_spec(role_config, Role::Developer, developers, &project.checkout, &settings)?;
        spec.instructions.take_if(|_| own.is_none());
        spec.check(mux, true)?;
        let id = UnitId::random();
        let ship = Party { handle: Handle::like(&format!("planner-{:.4}", id.as_str())), id };
        Ok(Self { roster, project, settings, by, mux, spec, ship })
    }

    /// Returns once it has sent a sound plan. Its worktree is gone by then, whatever the outcome.
    pub fn plan(
        &self,
        subject: Subject,
        context: LaunchContext,
        interrupt: &Interrupt,
        tell: &dyn Fn(News),
    ) -> Result<Plan, RunError> {
        let files = self.project.open()?.tracked()?;
        self.roster.hub.create()?;
        let attempts = || {
            let (mut draft, mut faults) = (None, Vec::new());
            for turn in 1..=RETURNS + 1 {
                tell(if turn == 1 { News::Started(&self.ship.handle) } else { News::Faults(&faults) });
                turn::start(
                    self.roster,
                    &self.ship.id,
                    self.order(turn, self.brief(subject, draft.as_deref(), &faults)),
                    context,
                )?;
                let sent = self.await_draft(interrupt, tell)?;
                let examine = |text: &String| match subject {
                    Subject::Idea(_) => faults::examine(text, &files),
                    Subject::List(list) => refine::apply(list, text, &files),
                };
                match sent.as_ref().map_or(Err(vec![PlanFault::Unsent]), examine) {
                    Ok(plan) => return Ok(plan),
                    Err(found) => (draft, faults) = (sent.or(draft), found),
                }
            }
            Err(RunError::Unplanned { tries: RETURNS + 1, faults, planner: self.ship.id.clone() })
        };
        let outcome = attempts();
        if self.roster.get(&self.ship.id)?.is_some() {
            self.roster.hub.ok_or_warn(close::close(self.roster, &self.ship.id, Disposal::Rescue));
        }
        outcome
    }

    fn order(&self, turn: u32, brief: String) -> Order {
        let variables = vec![("LEGION_ROLE".to_owned(), "planner".to_owned())];
        let assignment = TurnInfo {
            news: String::new(),
            turn,
            variables,
            resume: false,
            time_limit: None,
            wake_file: self.roster.file(&self.ship.id, "beacon"),
        };
        let setup = Setup { timeout: self.settings.check_timeout, ..Setup::default() };
        let run =
            Some(ForRun { project: self.project.clone(), setup, pool: None, committer: Default::default() });
        Order {
            spawner: self.by.clone(),
            handle: Some(self.ship.handle.clone()),
            spec: self.spec.clone(),
            launch: Launch::new(self.mux, Placement::Tab, Some(assignment)),
            brief: Some(brief),
            place: Place::Worktree(
                self.project.checkout.clone(),
                Box::new(WorktreeRequest { run, ..WorktreeRequest::default() }),
            ),
            grants: Vec::new(),
            posture: Posture::Plan,
        }
    }

    /// What it sends in this turn; `None` if it exits, sits idle or runs out of time first.
    fn await_draft(&self, interrupt: &Interrupt, tell: &dyn Fn(News)) -> Result<Option<String>, RunError> {
        let (roster, inbox, start) = (self.roster, Inbox::of(self.roster.hub, &self.by.id), Instant::now());
        inbox.create()?;
        let from = Some(Sender { id: Some(self.ship.id.clone()), handle: None });
        let (mut arrivals, mut is_over, mut asked) =
            (Arrivals::unread(&inbox, Filter { from, thread: None }), false, None);
        loop {
            if let Some(message) = arrivals.next(if is_over { Duration::ZERO } else { POLL_INTERVAL })? {
                inbox.ack(&message.id)?;
                return Ok(Some(message.body));
            }
            if is_over || interrupt.came() {
                return if is_over { Ok(None) } else { Err(DispatchError::Interrupted.into()) };
            }
            let unit = roster.require(&self.ship.id)?;
            roster.hub.ok_or_warn(launch::catch_up(roster, &unit, unit.liveness()));
            let progress = roster.progress(&unit.id);
            match (progress.limit, progress.activity) {
                (Some(limit), _) => return Err(RunError::PlannerLimit(limit)),
                (_, Some(Activity::Blocked(what))) if asked.replace(what.clone()).as_ref() != Some(&what) => {
                    tell(News::Asking(&unit.handle, &what))
                }
                (_, Some(Activity::Idle)) => {
                    is_over = roster.last_seen(&unit).age(Time::now()) >= self.settings.run_patience
                }
                _ => {}
            }
            is_over |= unit.has_provably_ended() || start.elapsed() >= self.settings.run_deadline;
        }
    }

    fn brief(&self, subject: Subject, draft: Option<&str>, faults: &[PlanFault]) -> String {
        let draft = draft.map(|draft| format!("You sent:\n\n{}\n", fenced(draft))).unwrap_or_default();
        let listed: String = faults.iter().map(|fault| format!("- {fault}\n")).collect();
        let again = if faults.is_empty() {
            String::new()
        } else {
            format!("## So far\n\n{draft}Fix these, and send the whole plan:\n\n{listed}\n")
        };
        let (work, example) = match subject {
            Subject::Idea(idea) => (
                format!(
                    "# Plan this idea\n\n{}\n\
                     Read this worktree, and divide the idea into tasks. Change nothing: others will do them.\n\n\
                     - Each task goes to one agent, which sees only the repository and that task's words. Size it for under an hour.\n\
                     - Each must leave the project's checks passing, so its tests belong to it.\n",
                    fenced(idea)
                ),
                "mission: The idea in one line\ntasks:\n- id: short-name\n  title: What is done\n  description: |\n    What the agent needs to know.\n",
            ),
            Subject::List(list) => (
                format!(
                    "# Refine this list\n\n{}\n\
                     Read this worktree, and give each task its order, criteria and paths. Change nothing: others will do them.\n\n\
                     - Send every task, with its `id` and `title` exactly as they are. Add none.\n\
                     - Leave out each `description`. It is kept, and so are the criteria and the order that a task has.\n",
                    fenced(&refine::shown(list))
                ),
                "tasks:\n- id: as-above\n  title: As above\n",
            ),
        };
        format!(
            "{work}\
             - `criteria` are what a reviewer can confirm. Give each task at least one.\n\
             - `touches` are the paths or globs that it will change, from the top of the repository. Tasks that share one never run together.\n\
             - `depends_on` names only what must have landed first. Use no other keys.\n\n\
             {again}## To finish\n\nSend the plan with this one command, and then stop:\n\n\
             ```sh\nlegion mail send --to {} --body-file - <<'END'\n{example}  depends_on: []\n  \
             touches: [src/file.py, tests/test_file.py]\n  criteria:\n  - What holds afterwards\nEND\n```\n",
            self.by.handle,
        )
    }
}
