//! The morning's page: what changed, what it cost, and what deserves a look.
//!
//! A [`Report`] is gathered from the journal, the units' usage and git. It is in a person's words.

mod html;
mod left_over;
mod markdown;
mod reading;
mod suite;
mod time_spent;
mod timeline;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

pub use html::html;
use left_over::LeftOver;
pub use markdown::{markdown, markdown_of, remarks_on};
pub use reading::joined;
use suite::Suite;
pub use time_spent::Stage;
use time_spent::TimeSpent;
use timeline::{Timeline, Turns};

use super::needs::{self, Need};
use crate::base::name::words;
use crate::base::secrets;
use crate::base::text::{clip, commas, count};
use crate::base::time::{Time, roughly};
use crate::checks::Receipts;
use crate::flags::{Detail, Grade, Kind};
use crate::git::{Checkout, Commit};
use crate::land::contains::{self, Standing};
use crate::team::findings::Severity;
use crate::team::store::{TeamError, Teams};
use crate::team::{Note, Outcome, Reason, Status, Task, TaskId, Team, TeamId, TestsFirst};
use crate::unit::Roster;
use crate::unit::events::Event;
use crate::unit::usage::Spent;
use crate::workflow::WorkflowError;

const LONGEST_ANSWER: usize = 4000;

words! {
    /// What has become of a task, with what most needs the person first.
    Fate {
        NeedsYou = "needs you",
        Stopped = "stopped",
        Undone = "undone",
        Dropped = "dropped",
        Unfinished = "unfinished",
        Building = "building",
        InReview = "in review",
        Landing = "landing",
        Proposed = "pull request",
        Waiting = "waiting",
        Landed = "landed",
        Unchanged = "no change",
    }
}

impl Fate {
    /// Whether that is good or bad; `None` if it is neither yet.
    pub fn is_good(self) -> Option<bool> {
        match self {
            Self::Landed | Self::Unchanged | Self::Proposed => Some(true),
            Self::NeedsYou | Self::Unfinished => Some(false),
            _ => None,
        }
    }
}

/// One task's part.
pub struct Row {
    /// Its place among the team's tasks.
    index: usize,
    pub fate: Fate,
    /// On the target if it has landed, and otherwise what was submitted.
    pub commit: Option<Commit>,
    /// Files, insertions and deletions.
    pub stat: Option<(usize, usize, usize)>,
    pub turns: Turns,
    pub usage: Spent,
    pub refused: Refused,
    /// What deserves a look.
    pub remarks: Vec<String>,
}

/// The calls that a task's agents were not allowed to make.
#[derive(Default)]
pub struct Refused {
    pub calls: usize,
    /// The program or the tool that was refused most often.
    pub commonest: Option<String>,
}

impl Refused {
    fn of(roster: Roster, task: &Task) -> Self {
        let mut tally: BTreeMap<String, usize> = BTreeMap::new();
        for assignment in
            task.assignments.iter().filter(|assignment| assignment.runner().is_none_or(|runner| !runner.free))
        {
            for event in roster.events(&assignment.ship.id) {
                if let Event::Refused { name } = event {
                    *tally.entry(name).or_default() += 1;
                }
            }
        }
        Self {
            calls: tally.values().sum(),
            commonest: tally.into_iter().max_by_key(|(_, calls)| *calls).map(|(name, _)| name),
        }
    }

    fn remark(&self) -> Option<String> {
        let name = self.commonest.as_ref()?;
        Some(format!("Its agents were refused {}, most often `{name}`", count(self.calls, "call")))
    }
}

/// One run, as it stands or as it ended.
pub struct Report {
    pub team: Team,
    pub needs: Vec<Need>,
    rows: Vec<Row>,
    pub usage: Spent,
    /// From its start to its end, or to now.
    pub length: Duration,
    pub lost: Duration,
    pub suite: Suite,
    pub time: TimeSpent,
    timeline: Timeline,
}

impl Report {
    /// Reads the journal once.
    pub fn of(teams: Teams, id: &TeamId) -> Result<Self, WorkflowError> {
        let (roster, mut timeline, mut last) = (teams.roster, Timeline::default(), Time::default());
        let mut time = TimeSpent::default();
        let team = teams.follow(id, |_, entry| {
            last = entry.at;
            for event in &entry.events {
                timeline.take(entry.at, event, Receipts::of(roster.hub));
                time.take(entry.at, event, Receipts::of(roster.hub));
            }
        })?;
        let team = team.ok_or_else(|| TeamError::Unknown(id.clone()))?;
        let end = if team.ended.is_some() { last } else { Time::now() };
        timeline.close_all(end);
        time.finish(&team, end, timeline.lost());
        let repository = repository(&team);
        secrets::learn_files(
            team.charter
                .project()
                .and_then(|project| project.open().ok())
                .iter()
                .flat_map(Checkout::shared_secret_files),
        );
        let lost = lost(&team);
        let left = repository.as_ref().map(|repository| LeftOver::of(repository, &team));
        let mut rows = Vec::new();
        // The review of the whole change is no task of the person's, unless it is what waits.
        for (index, task) in team
            .tasks
            .iter()
            .enumerate()
            .filter(|(_, task)| !task.id().is_final() || task.waits_for_the_council())
        {
            let landed_as = task.versions.iter().rev().find_map(|version| version.landed_as.clone());
            let fate = fate(&team, task, lost.contains_key(task.id()));
            let reverted =
                team.run_config.as_ref().filter(|_| lost.get(task.id()) == Some(&Standing::Reverted));
            let reverted =
                reverted.map(|run| format!("It had landed, and {} no longer holds it", run.goal()));
            let left = left.iter().flat_map(|left| left.remarks(task));
            let refused = Refused::of(roster, task);
            rows.push(Row {
                index,
                fate,
                commit: task
                    .pull
                    .as_ref()
                    .and_then(|pull| pull.merged_as.clone())
                    .or(landed_as)
                    .or_else(|| Some(task.submission.as_ref()?.commit.clone())),
                stat: task.pull.as_ref().map(|pull| pull.stat).or(task.change_summary().map(
                    |change_summary| (change_summary.files, change_summary.lines.0, change_summary.lines.1),
                )),
                turns: timeline.tasks.remove(task.id()).unwrap_or_default(),
                usage: roster.usage_of(task.assignments.iter().map(|assignment| &assignment.ship.id)),
                remarks: reverted
                    .into_iter()
                    .chain(remarks(&team, task, fate))
                    .chain(left)
                    .chain(refused.remark())
                    .collect(),
                refused,
            });
        }
        let needs = if team.ended.is_none() { needs::waiting(roster, &team)? } else { Vec::new() };
        let (usage, length, lost) = (teams.usage(&team), team.charter.formed_at.age(end), timeline.lost());
        let suite =
            repository.map(|repository| Suite::of(roster.hub, &team, &repository)).unwrap_or_default();
        Ok(Self { team, needs, rows, usage, length, lost, suite, time, timeline })
    }

    /// Each task with its row, in the plan's order.
    pub fn tasks(&self) -> impl Iterator<Item = (&Task, &Row)> {
        self.rows.iter().filter_map(|row| Some((self.team.tasks.get(row.index)?, row)))
    }

    /// The tasks, with those that need the person, and then those that deserve a look, first.
    pub fn by_urgency(&self) -> Vec<(&Task, &Row)> {
        let mut tasks: Vec<_> = self.tasks().collect();
        tasks.sort_by_key(|(_, row)| (row.fate, row.remarks.is_empty()));
        tasks
    }

    /// Such as `8 of 10 tasks landed on main. It needs you.`
    pub fn headline(&self) -> String {
        let tally = |fate| self.rows.iter().filter(|row| row.fate == fate).count();
        let target =
            self.team.run_config.as_ref().map(|run| format!(" on {}", run.goal())).unwrap_or_default();
        let to_merge = format!("You have {} to merge.", count(tally(Fate::Proposed), "pull request"));
        let standing = match &self.team.ended {
            Some((Outcome::Clean, _)) => "The run has finished.",
            Some((Outcome::Forced, _)) => "The run was ended early.",
            Some(_) => "The run has ended, but its work did not pass the final gate.",
            None if !self.needs.is_empty() => "The run needs you.",
            None if tally(Fate::Proposed) > 0 => &to_merge,
            None => "The run has not finished.",
        };
        format!(
            "{} of {} landed{target}. {standing}",
            tally(Fate::Landed),
            count(self.team.work().count(), "task")
        )
    }

    /// What is of no one task: the old failures, the flaky tests, and each follow-up that an agent has filed.
    pub fn notes(&self) -> Vec<String> {
        let line = |note: &Note| {
            format!("Follow-up {}, from {}: {}", note.id(), note.by.handle, clip(&note.text, 400))
        };
        self.suite.lines().into_iter().chain(self.team.backlog.iter().map(line)).collect()
    }

    /// The totals, the cost of a landed task for each harness that built some, and where the time went.
    pub fn totals(&self) -> Vec<String> {
        let landed = || self.rows.iter().filter(|row| row.fate == Fate::Landed);
        let sum =
            |(files, added, removed), (more, plus, minus)| (files + more, added + plus, removed + minus);
        let (_, added, removed) = landed().filter_map(|row| row.stat).fold((0, 0, 0), sum);
        let parts = [format!("+{added} -{removed} landed in {}", roughly(self.length)), self.usage.brief()];
        let lost = (!self.lost.is_zero()).then(|| format!("{} lost to limits", roughly(self.lost)));
        let mut by_builder: BTreeMap<&str, Vec<Spent>> = BTreeMap::new();
        for (builder, row) in landed().filter_map(|row| Some((row.turns.builders.last()?, row))) {
            by_builder.entry(builder).or_default().push(row.usage);
        }
        let each = |(builder, tasks): (&str, Vec<Spent>)| {
            let all: Spent = tasks.iter().copied().sum();
            let mean = Spent { cost_usd: all.cost_usd.map(|cost| cost / tasks.len() as f64), ..all };
            Some(format!("{} by {builder}", mean.dollars()?))
        };
        let costs = commas(by_builder.into_iter().filter_map(each));
        let total = commas(parts.into_iter().filter(|part| !part.is_empty()).chain(lost));
        [format!("In all: {total}.")]
            .into_iter()
            .chain((!costs.is_empty()).then(|| format!("Each landed task: {costs}.")))
            .chain(self.time.lines())
            .collect()
    }
}

impl Row {
    /// Such as `3 files +40 -2`.
    pub fn change(&self) -> String {
        self.stat
            .map(|(files, added, removed)| format!("{} +{added} -{removed}", count(files, "file")))
            .unwrap_or_default()
    }

    /// Such as `claude, codex / gemini`: who built it, and who reviewed it.
    pub fn who(&self) -> String {
        let parts = [commas(&self.turns.builders), commas(&self.turns.reviewers)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" / ")
    }
}

/// The tasks that have landed, and that the run's target no longer holds. If that branch is gone, nothing can be told.
pub fn lost(team: &Team) -> HashMap<TaskId, Standing> {
    let look = || {
        let (run, repository) = (team.run_config.as_ref()?, repository(team)?);
        contains::lost(&repository, team, &repository.branch_tip(&run.target).ok()??).ok()
    };
    look().unwrap_or_default()
}

fn repository(team: &Team) -> Option<Checkout> {
    Checkout::open_repository(team.charter.repository.as_ref()?)
}

fn fate(team: &Team, task: &Task, is_undone: bool) -> Fate {
    match task.status {
        _ if is_undone => Fate::Undone,
        Status::Complete if task.is_unchanged() => Fate::Unchanged,
        Status::Complete => Fate::Landed,
        Status::Deferred => Fate::Dropped,
        _ if team.ended.is_some() => Fate::Unfinished,
        _ if task.waits_for_the_council() => Fate::NeedsYou,
        _ if team.concerns.values().any(|question| question.task() == Some(task.id())) => Fate::NeedsYou,
        _ if task.is_proposed() => Fate::Proposed,
        Status::Pending if !task.stopped => Fate::Waiting,
        _ if task.stopped || team.stopped => Fate::Stopped,
        Status::WritingTests | Status::InProgress => Fate::Building,
        Status::Passed => Fate::Landing,
        _ => Fate::InReview,
    }
}

fn remarks(team: &Team, task: &Task, fate: Fate) -> Vec<String> {
    let why = match (fate, &task.reason) {
        (Fate::Dropped, Some(reason)) | (_, Some(reason @ Reason::Merged { is_whole: false })) => {
            Some(reason.to_string())
        }
        (Fate::Unfinished, Some(reason)) if task.waits_for_the_council() => Some(reason.to_string()),
        _ => None,
    };
    let unchecked = (task.status.has_passed() && fate != Fate::Unchanged && team.is_unverified(task))
        .then(|| "No check was run on it".to_owned());
    let untested = task
        .tests_first
        .iter()
        .filter(|tests| matches!(tests, TestsFirst::Untestable { .. } | TestsFirst::Missing));
    // What a task with no change has to show is its answer.
    let answer = task.flags().zip(task.submission.iter().cycle()).find_map(|(raised, work)| {
        match &raised.flag.detail {
            Detail::Empty { reason } if *reason == work.handoff => Some(format!("Its answer: {reason}")),
            Detail::Empty { reason } => Some(format!("Its answer: {reason} — {}", work.handoff)),
            _ => None,
        }
    });
    let answer = answer.map(|answer| clip(&secrets::mask_text(&answer), LONGEST_ANSWER));
    let flags =
        task.flags().filter(|raised| raised.flag.kind() != Kind::Empty).map(|raised| match raised.accepted {
            Some(word) => format!("{}. Accepted: {}", raised.flag, word.reason),
            None => raised.flag.to_string(),
        });
    let findings = task.review.iter().flat_map(|review| &review.findings);
    let warnings = findings
        .filter(|each| each.severity == Severity::Warning)
        .map(|each| format!("The reviewer warns: {}", each.finding));
    let doubts = reading::doubts(task).take(3).map(|line| format!("The developer says: {line}"));
    let unproved = task.evidence().filter(|evidence| evidence.grade == Grade::Unproved);
    let unnoticed = unproved.into_iter().flat_map(|evidence| &evidence.unnoticed).map(ToString::to_string);
    let late = task.assignments.iter().flat_map(|assignment| &assignment.remote_history.late);
    why.into_iter()
        .chain(late.map(|branch| {
            format!("An earlier attempt's result came too late to count, and is kept as {branch}")
        }))
        .chain(task.open_pull().into_iter().flat_map(|pull| &pull.notices).map(ToString::to_string))
        .chain(unchecked)
        .chain(untested.map(|tests| format!("It {tests}")))
        .chain(task.resolved.iter().map(ToString::to_string))
        .chain(unnoticed)
        .chain(flags)
        .chain(warnings)
        .chain(doubts)
        .map(|remark| clip(&secrets::mask_text(&remark), 400))
        .chain(answer)
        .collect()
}
