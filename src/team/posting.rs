//! What a team knows of its dispatcher: what that was asked to do, and whom it has sent where.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Cause, Choice, Fault, Halt, Question, Revision, Role, Runner, SeatName, Setback, Task, TaskId, Team,
};
use crate::base::name::{digest, words};
use crate::base::text::clip;
use crate::base::time::Time;
use crate::driver::ToolKind;
use crate::flags::{self, Flag};
use crate::git::Commit;
use crate::harness::HarnessName;
use crate::mux::Mux;
use crate::ship::latitude::Latitude;
use crate::unit::{Handle, Party, UnitId};

/// How often a ship is started again after failing, before its task is blocked.
pub const RETRIES: u32 = 2;
/// With the longest backoff, this many outages in a row are about a day.
pub const OUTAGES: u32 = 100;
/// How often the machine or the project's set-up is tried, before the Council is asked.
pub const TRIES: u32 = 5;

words! {
    /// What a ship is sent to do with a task.
    Duty { Develop = "develop", Review = "review", Test = "test", Inspect = "inspect" }
}

/// What the dispatcher spawns for a role.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crew {
    pub role: Role,
    pub harness: Option<HarnessName>,
    pub agent: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub args: Vec<String>,
    /// What an ACP agent may do without the Council, if not the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<ToolKind>>,
    #[serde(flatten)]
    pub latitude: Latitude,
    /// What takes over, in order, when this is at a limit or has used up its attempts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<Crew>,
}

/// The Council's delegation to land this team's tasks on one branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commission {
    pub target: String,
    /// Where the target was when the run began.
    pub start: Commit,
    pub pull_request: Option<Upstream>,
    pub mux: Mux,
    /// The most ships that work at once, if that is fewer than the seats.
    pub max: Option<usize>,
    /// A digest of the plan, by which the same command finds this run again.
    pub plan: Option<String>,
    /// The Council has allowed tasks that have no check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// The Council's cap in dollars, in place of the plan's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
    /// The file that the plan was read from, and the tasks that came from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan_file: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planned: Vec<TaskId>,
}

/// The branch against which a pull request is opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub remote: String,
    pub branch: String,
}

/// Where a posting stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PostingState {
    Running,
    /// It had a setback, and keeps its seat until it is started again.
    Retrying,
    /// The task has moved on.
    Over,
}

/// One duty of one task. The same ship serves every turn of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Posting {
    pub duty: Duty,
    pub ship: Party,
    pub seat: SeatName,
    pub turn: u32,
    pub state: PostingState,
    /// When that state began, or last ceased to wait for the Council.
    pub since: Time,
    pub failures: u32,
    pub outages: u32,
    /// How many setbacks in a row were the machine's.
    pub false_starts: u32,
    /// How often it has left before its checks had finished, and had to come back.
    pub early_exits: u32,
    /// What this turn runs on. A journal from before fallbacks does not say.
    pub choice: Option<Choice>,
    /// What the turn before ran on, if that was something else.
    pub took_over_from: Option<Runner>,
    /// The ranks of the runners that have used up their attempts.
    pub exhausted: Vec<usize>,
    /// Whether this turn tests whether its runner's limit is over.
    pub probes: bool,
    /// How much of this turn the machine was asleep.
    pub slept: Duration,
    pub nudges: Vec<Time>,
    pub setback: Option<Setback>,
    /// What it needs from the Council.
    pub stalled: Option<String>,
}

/// What the dispatcher and the lander record. Each is asked for as a command and kept as an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Step {
    Commissioned(Box<Commission>),
    Posted {
        task: TaskId,
        duty: Duty,
        seat: SeatName,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        choice: Option<Choice>,
    },
    /// Its runner has used up its attempts, and the next of the role's list takes over.
    Exhausted {
        task: TaskId,
        duty: Duty,
    },
    /// A probe has got through to the runner of this name.
    Reached {
        runner: String,
    },
    /// The Council has stopped one task, or with none the whole run.
    Stopped {
        task: Option<TaskId>,
    },
    /// The Council has had a landed task reverted.
    Undone {
        task: TaskId,
    },
    Revised(Box<Revision>),
    Asked(Question),
    /// The question of this number was approved, or else is moot.
    Settled {
        number: u32,
        approved: bool,
    },
    /// The dispatcher did not run for so long, as when the machine sleeps.
    Slept {
        span: Duration,
    },
    SetBack {
        task: TaskId,
        duty: Duty,
        setback: Setback,
    },
    Nudged {
        task: TaskId,
        duty: Duty,
    },
    Stalled {
        task: TaskId,
        duty: Duty,
        why: Option<String>,
    },
    /// The extra check runs for this commit have been made, and raised these flags.
    Tried {
        task: TaskId,
        commit: Commit,
        flags: Vec<Flag>,
    },
    /// This commit changes nothing, so its task is done without landing.
    Unchanged {
        task: TaskId,
        commit: Commit,
    },
    Landed {
        task: TaskId,
        commit: Commit,
        target: String,
        /// The commit on the target that brought it there.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Commit>,
    },
    Held {
        task: TaskId,
        commit: Commit,
        why: Fault,
        log: String,
    },
    /// With this commit, and only with it, no worktree can be made ready for whoever is to judge it.
    Unfit {
        task: TaskId,
        commit: Commit,
        why: Fault,
        log: String,
    },
    /// The repository was moved, and is here now.
    Relocated {
        repository: PathBuf,
        checkout: PathBuf,
    },
    /// Nothing can land, through no task's fault.
    Halted {
        why: Halt,
        log: String,
    },
}

impl Duty {
    /// The last word of the command that finishes it.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Develop => "submit",
            Self::Review | Self::Test => "review",
            Self::Inspect => "rule",
        }
    }

    /// That command, for `task`.
    pub fn command(self, task: &TaskId) -> String {
        let options = match self {
            Self::Develop => "--summary TEXT",
            Self::Review => "--verdict pass|warn|block",
            Self::Test => "--verdict pass|warn|block --trace N=RECEIPT",
            Self::Inspect => "--verdict accept|rework|escalate --evidence TEXT",
        };
        format!(
            "legion {} {} {task} {options}",
            if self == Self::Inspect { "gov" } else { "task" },
            self.verb()
        )
    }
}

impl Posting {
    /// When it may be started again: at once after a failure, and ever later after each fault of the machine.
    /// A limit is waited out by its runner, where that is known.
    pub fn retry_at(&self, backoff: Duration) -> Time {
        let waits = match &self.setback {
            Some(last) if last.why.is_the_machines() => self.false_starts,
            Some(last) if last.outage && self.choice.is_none() => self.outages,
            _ => 0,
        };
        self.since.plus(delay(backoff, waits))
    }

    /// What this turn runs on, if that is known.
    pub fn runner(&self) -> Option<&Runner> {
        self.choice.as_ref().map(|choice| &choice.runner)
    }

    /// Whether this turn takes up the conversation of the last, which was cut short through no fault of its own.
    pub fn resumes(&self) -> bool {
        self.took_over_from.is_none()
            && self.setback.as_ref().is_some_and(|last| last.why.leaves_a_conversation())
    }

    fn set_back(&mut self, setback: Setback, now: Time) {
        self.false_starts = match setback.why {
            // Trying again would only take as long again.
            Cause::NotStarted { hung: true } => TRIES,
            _ if setback.why.is_the_machines() => self.false_starts + 1,
            _ => 0,
        };
        match setback.why {
            Cause::Budget | Cause::Stopped => {}
            Cause::LeftChecks if setback.outage => self.early_exits += 1,
            _ if setback.why.is_the_machines() => {}
            _ if setback.outage => self.outages += 1,
            _ => self.failures += 1,
        }
        (self.state, self.since, self.probes) = (PostingState::Retrying, now, false);
        (self.setback, self.stalled) = (Some(setback), None);
    }
}

/// How long to wait after this many failures in a row that were nobody's fault.
pub fn delay(backoff: Duration, failures: u32) -> Duration {
    const LONGEST: Duration = Duration::from_secs(900);
    failures
        .checked_sub(1)
        .map_or(Duration::ZERO, |times| backoff.saturating_mul(1 << times.min(20)).min(LONGEST))
}

impl Task {
    /// The latest posting for `duty`.
    pub fn posting(&self, duty: Duty) -> Option<&Posting> {
        self.postings.iter().find(|posting| posting.duty == duty)
    }

    /// The ship that owns it, if the dispatcher made the last claim.
    pub fn ship(&self) -> Option<&Party> {
        let ship = &self.posting(Duty::Develop)?.ship;
        (self.owner.is_some() && self.authors.last() == Some(&ship.id)).then_some(ship)
    }

    fn unland(&mut self) {
        self.landed = None;
        self.versions.iter_mut().for_each(|version| version.landed_as = None);
    }

    pub(super) fn end_postings(&mut self, at: Time) {
        for posting in self.postings.iter_mut().filter(|posting| posting.state != PostingState::Over) {
            (posting.state, posting.since, posting.stalled) = (PostingState::Over, at, None);
            (posting.failures, posting.outages, posting.false_starts, posting.early_exits) = (0, 0, 0, 0);
        }
    }
}

impl Step {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Commissioned(commission) => format!("the dispatcher lands on {}", commission.target),
            Self::Posted { task, duty, seat, choice: Some(Choice { rank: 1.., runner }) } => {
                format!("{seat} is sent to {duty} {task}, on its fallback `{}`", clip(&runner.name, 80))
            }
            Self::Posted { task, duty, seat, .. } => format!("{seat} is sent to {duty} {task}"),
            Self::Exhausted { task, .. } => {
                format!("{task}: its ship has used up its attempts, and a fallback takes over")
            }
            Self::Reached { runner } => format!("`{}` is past its limit", clip(runner, 80)),
            Self::Stopped { task: Some(task) } => format!("{task} was stopped"),
            Self::Stopped { task: None } => "the run was stopped".to_owned(),
            Self::Undone { task } => format!("{task} was reverted"),
            Self::Revised(_) => "the plan was changed".to_owned(),
            Self::Asked(question) => question.to_string(),
            Self::Settled { approved: true, .. } => "the Council has approved".to_owned(),
            Self::Settled { .. } => "a question is taken back".to_owned(),
            Self::Slept { span } => {
                format!(
                    "the dispatcher did not run for {}, which counts against no deadline",
                    humantime::format_duration(*span)
                )
            }
            Self::SetBack { task, setback, .. } => format!("{task}: its ship {}", setback.line()),
            Self::Nudged { task, .. } => format!("{task}: its ship sat idle, and was nudged"),
            Self::Stalled { task, why: Some(why), .. } => format!("{task}: its ship {}", clip(why, 200)),
            Self::Stalled { task, .. } => format!("{task}: its ship goes on"),
            Self::Tried { task, flags, .. } => {
                format!("{task} had its extra check runs{}", flags::mention(flags.iter()))
            }
            Self::Unchanged { task, .. } => format!("{task} is done with no change"),
            Self::Landed { task, target, .. } => format!("{task} landed on {target}"),
            Self::Held { task, why, .. } => {
                format!("{task} was held at landing: {}", clip(&why.to_string(), 200))
            }
            Self::Unfit { task, why, .. } => {
                format!("{task} cannot be reviewed: {}", clip(&why.to_string(), 200))
            }
            Self::Relocated { repository, .. } => {
                format!("the repository has moved to {}", repository.display())
            }
            Self::Halted { why, .. } => format!("nothing can land: {}", clip(&why.to_string(), 300)),
        }
    }
}

impl Team {
    /// Every posting that there has been, with its task.
    pub fn postings(&self) -> impl Iterator<Item = (&Task, &Posting)> {
        self.tasks.iter().flat_map(|task| task.postings.iter().map(move |posting| (task, posting)))
    }

    /// What `unit` was dispatched for, if it is one of the dispatcher's ships.
    pub fn posting_of(&self, unit: &UnitId) -> Option<(&Task, &Posting)> {
        self.postings().find(|(_, posting)| posting.ship.id == *unit)
    }

    /// Whether `unit` is a ship whose turn is over. The dispatcher starts it again if there is more to do.
    pub fn has_dismissed(&self, unit: &UnitId) -> bool {
        self.posting_of(unit).is_some_and(|(_, posting)| posting.state == PostingState::Over)
    }

    /// The ship for a duty. Its names follow from the task's, so a crash cannot make a second.
    pub fn ship_for(&self, task: &TaskId, duty: Duty) -> Party {
        let key = digest(format!("{}/{task}/{duty}", self.id()));
        let team = self.id().as_str().rsplit('-').next().unwrap_or_default();
        let tail = if duty == Duty::Develop { team.to_owned() } else { format!("{team}-{duty}") };
        let handle =
            format!("{task}-{tail}").parse().unwrap_or_else(|_| Handle::like(&format!("{:.8}-{tail}", key)));
        Party { id: UnitId::derived(&key), handle }
    }

    /// What to spawn for `role`. One that the plan leaves out is run like the developers.
    pub fn crew(&self, role: Role) -> Option<&Crew> {
        let of = |role| self.charter.crews.iter().find(|crew| crew.role == role);
        of(role).or_else(|| of(Role::Developer))
    }

    pub(super) fn take(&mut self, step: Step) {
        let now = self.clock;
        match step {
            Step::Commissioned(commission) => {
                self.commission = Some(*commission);
                self.stopped = false;
                self.tasks.iter_mut().for_each(|task| task.stopped = false);
                if self.is_halted_until_resumed() {
                    self.lift_halt();
                }
            }
            Step::Posted { task, duty, seat, choice } => self.post(&task, duty, seat, choice),
            Step::SetBack { task, duty, setback } => {
                let posting = self.task(&task).and_then(|task| task.posting(duty));
                let ran_on = posting.and_then(|posting| Some((posting.runner()?.clone(), posting.probes)));
                if let (Cause::Limit { limit }, Some((runner, is_probe))) = (&setback.why, ran_on) {
                    self.meet_limit(&runner, *limit, is_probe);
                }
                self.change_posting(&task, duty, |posting| posting.set_back(setback, now))
            }
            Step::Exhausted { task, duty } => {
                self.change_posting(&task, duty, |posting| {
                    posting.exhausted.extend(posting.choice.as_ref().map(|choice| choice.rank));
                    (posting.failures, posting.outages, posting.early_exits) = (0, 0, 0);
                });
                if duty == Duty::Develop && self.run.is_none() {
                    self.change(&task, |task| task.loops = 0);
                }
            }
            Step::Reached { runner } => self.clear_outage(&runner),
            Step::Stopped { task } => self.stop(task.as_ref()),
            Step::Undone { task } => self.change(&task, |task| task.landed = None),
            Step::Revised(revision) => self.revise(*revision),
            Step::Asked(question) => self.ask(question),
            Step::Settled { number, approved } => self.settle(number, approved),
            Step::Slept { span } => self
                .postings_mut()
                .filter(|posting| posting.state == PostingState::Running)
                .for_each(|posting| posting.slept += span),
            Step::Nudged { task, duty } => {
                self.change_posting(&task, duty, |posting| posting.nudges.push(now))
            }
            Step::Stalled { task, duty, why } => {
                self.change_posting(&task, duty, |posting| (posting.stalled, posting.since) = (why, now));
            }
            Step::Tried { task, flags, .. } => self.change(&task, |task| {
                if let Some(survey) = task.submission.as_mut().and_then(|work| work.survey.as_mut()) {
                    survey.conclude(flags);
                }
            }),
            Step::Unchanged { .. } => {}
            Step::Landed { task, commit, target, result } => self.change(&task, |task| {
                task.landed = Some(target);
                for version in task.versions.iter_mut().filter(|version| version.commit == commit) {
                    version.landed_as = Some(result.clone().unwrap_or_else(|| commit.clone()));
                }
            }),
            Step::Held { task, why, log, .. } => {
                // A governed run counts these by the phase, as fix cycles.
                let counts = self.run.is_none();
                self.change(&task, |task| {
                    task.loops += u32::from(counts && task.is_charged_for(&why));
                    task.has_conflicted |= matches!(why, Fault::Conflict { .. });
                    task.held = Some((why, log));
                })
            }
            Step::Unfit { task, why, log, .. } => {
                self.change(&task, |task| (task.loops, task.held) = (task.loops + 1, Some((why, log))))
            }
            Step::Relocated { repository, checkout } => {
                self.charter.repository = Some(repository);
                self.charter.checkout = self.charter.checkout.take().and(Some(checkout));
                // Whatever became of their turns, it was the move that did it.
                for posting in self.postings_mut().filter(|posting| posting.state == PostingState::Running) {
                    (posting.state, posting.since, posting.setback) = (PostingState::Retrying, now, None);
                }
            }
            Step::Halted { why, log } => {
                if let Halt::Lost { tasks, .. } = &why {
                    tasks.iter().for_each(|id| self.change(id, Task::unland));
                }
                (self.halted, self.halts) = (Some((why, log)), self.halts + 1)
            }
        }
    }

    /// Whether it is halted for something that starting the dispatcher again will look at afresh. Work that the
    /// target has lost may have been dropped on purpose, so only an answer lands that again.
    pub(super) fn is_halted_until_resumed(&self) -> bool {
        self.halted.as_ref().is_some_and(|(halt, _)| !matches!(halt, Halt::Lost { .. }))
    }

    /// The Council has said to go on. That accepts what it was asked about, and no clock ran meanwhile.
    pub(super) fn resume(&mut self) {
        if let Some((Halt::Unreviewed { commits, .. }, _)) = &self.halted {
            self.tolerated.extend(commits.iter().map(|each| each.commit.clone()));
        }
        self.lift_halt();
        if self.paused.take().is_some() {
            let now = self.clock;
            let running = self.postings_mut().filter(|posting| posting.state == PostingState::Running);
            running.for_each(|posting| posting.since = now);
        }
    }

    /// Whether the Council has stopped it, or any task that is not done.
    pub fn has_stops(&self) -> bool {
        self.stopped || self.tasks.iter().any(|task| task.stopped && !task.status.is_done())
    }

    /// The turns that are under way are over, and their seats are free, but their counts stand.
    fn stop(&mut self, only: Option<&TaskId>) {
        self.stopped |= only.is_none();
        for task in self.tasks.iter_mut().filter(|task| only.is_none_or(|id| id == task.id())) {
            task.stopped |= only.is_some();
            for posting in task.postings.iter_mut().filter(|posting| posting.state != PostingState::Over) {
                if posting.state == PostingState::Running {
                    posting.set_back(Setback::new(Cause::Stopped, String::new()), self.clock);
                }
                posting.state = PostingState::Over;
            }
        }
    }

    fn lift_halt(&mut self) {
        if self.halted.take().is_some() {
            self.postings_mut().for_each(|posting| posting.false_starts = 0);
        }
    }

    fn postings_mut(&mut self) -> impl Iterator<Item = &mut Posting> {
        self.tasks.iter_mut().flat_map(|task| &mut task.postings)
    }

    pub(super) fn clear_outage(&mut self, runner: &str) {
        self.outages.remove(runner);
        let on_it =
            self.postings_mut().filter(|posting| posting.runner().is_some_and(|own| own.name == runner));
        on_it.for_each(|posting| posting.probes = false);
    }

    fn post(&mut self, id: &TaskId, duty: Duty, seat: SeatName, choice: Option<Choice>) {
        let (ship, since) = (self.ship_for(id, duty), self.clock);
        for each in self.seats.iter_mut().filter(|each| each.name == seat || each.is_held_by(&ship.id)) {
            each.unit = (each.name == seat).then(|| ship.clone());
        }
        let runner = choice.as_ref().map(|choice| choice.runner.clone());
        let probes = runner.as_ref().is_some_and(|runner| self.outages.contains_key(&runner.name));
        self.change(id, |task| {
            let last = task.postings.extract_if(.., |posting| posting.duty == duty).next();
            let took_over_from = last
                .as_ref()
                .and_then(Posting::runner)
                .filter(|last| Some(*last) != runner.as_ref())
                .cloned();
            let kept = |last: Posting| {
                (
                    last.turn,
                    last.failures,
                    last.outages,
                    last.false_starts,
                    last.early_exits,
                    last.exhausted,
                    last.setback,
                )
            };
            let (turn, failures, outages, false_starts, early_exits, exhausted, setback) =
                last.map(kept).unwrap_or_default();
            let (slept, nudges, stalled) = Default::default();
            task.postings.push(Posting {
                duty,
                ship,
                seat,
                turn: turn + 1,
                state: PostingState::Running,
                since,
                failures,
                outages,
                false_starts,
                early_exits,
                choice,
                took_over_from,
                exhausted,
                probes,
                slept,
                nudges,
                setback,
                stalled,
            });
        });
    }

    fn change_posting(&mut self, id: &TaskId, duty: Duty, change: impl FnOnce(&mut Posting)) {
        self.change(id, |task| {
            task.postings.iter_mut().find(|posting| posting.duty == duty).map(change);
        });
    }
}
