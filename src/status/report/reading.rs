//! Which of the finished tasks a person should read, and why.

use std::collections::HashSet;
use std::fmt;

use super::{Fate, Report};
use crate::base::text::{clip, count};
use crate::flags::{Evidence, Grade, Kind, Unknown};
use crate::team::{Resolution, Task};

/// How a line of a handoff shows that its writer is unsure.
const DOUBTS: [&str; 5] = ["doubt", "unsure", "not sure", "untested", "not tested"];

/// One reason to read a task.
pub enum Why<'t> {
    Grade(&'t Evidence),
    /// A file in which no fault was noticed, though the task as a whole has a good grade.
    Untested(&'t str),
    Accepted(Kind),
    /// A flag that needed no acceptance, and that may be a way around the work.
    Shortcut(Kind),
    Doubt,
    KeptBoth(&'t str),
}

impl Why<'_> {
    /// Whether it is only that no faults can be made in the task's language.
    pub fn is_unparsed(&self) -> bool {
        matches!(self, Self::Grade(Evidence { unknown: Some(Unknown::Unparsed { .. }), .. }))
    }
}

impl Report {
    /// Such as `26 of 30 landed tasks are proved or covered. Read these 4:`, if there is anything to say.
    pub fn lead(&self) -> Option<String> {
        let grades: Vec<Grade> = self.finished().filter_map(|task| Some(task.evidence()?.grade)).collect();
        let tally = |is_counted: fn(Grade) -> bool| grades.iter().filter(|grade| is_counted(**grade)).count();
        let (tested, no_code) = (tally(Grade::is_tested), tally(|grade| grade == Grade::NoCode));
        let noun = if self.team.pulls_each() { "finished task" } else { "landed task" };
        let graded = format!(
            "{tested} of {} {} proved or covered{}.",
            count(self.finished().count(), noun),
            if tested == 1 || self.finished().count() == 1 { "is" } else { "are" },
            match no_code {
                0 => String::new(),
                1 => ", and 1 changes no code".to_owned(),
                _ => format!(", and {no_code} change no code"),
            }
        );
        let read = match self.to_read().len() {
            0 => None,
            1 => Some("Read this one:".to_owned()),
            tasks => Some(format!("Read these {tasks}:")),
        };
        let parts: Vec<String> = (!grades.is_empty()).then_some(graded).into_iter().chain(read).collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    /// Those tasks, each with its reasons. The unproved come first.
    pub fn to_read(&self) -> Vec<(&Task, Vec<Why<'_>>)> {
        let mut tasks: Vec<_> = self.finished().map(|task| (task, reasons(task))).collect();
        tasks.retain(|(_, reasons)| !reasons.is_empty());
        tasks.sort_by_key(|(task, reasons)| {
            let is_unproved = task.evidence().is_some_and(|evidence| evidence.grade == Grade::Unproved);
            (!is_unproved, std::cmp::Reverse(reasons.len()))
        });
        tasks
    }

    fn finished(&self) -> impl Iterator<Item = &Task> {
        self.tasks()
            .filter(|(_, row)| matches!(row.fate, Fate::Landed | Fate::Proposed))
            .map(|(task, _)| task)
    }
}

fn reasons(task: &Task) -> Vec<Why<'_>> {
    let grade = task.evidence().filter(|evidence| matches!(evidence.grade, Grade::Unproved | Grade::Unknown));
    let flags = task.flags().filter_map(|raised| match raised.flag.kind() {
        kind if raised.accepted.is_some() => Some(Why::Accepted(kind)),
        kind => kind.may_be_a_shortcut().then_some(Why::Shortcut(kind)),
    });
    let kept_both = task.resolved.iter().filter(|each| each.how == Resolution::KeptBoth);
    let untested =
        task.evidence().filter(|_| grade.is_none()).into_iter().flat_map(|evidence| &evidence.untested);
    (grade.map(Why::Grade).into_iter().chain(untested.map(|path| Why::Untested(path))).chain(flags))
        .chain(doubts(task).next().map(|_| Why::Doubt))
        .chain(kept_both.map(|each| Why::KeptBoth(&each.path)))
        .collect()
}

/// A later summary may speak only of a merge or a fix, so a doubt in an earlier one still stands.
pub(super) fn doubts(task: &Task) -> impl Iterator<Item = &str> {
    let is_a_doubt = |line: &str| DOUBTS.iter().any(|sign| line.to_lowercase().contains(sign));
    let (mut said, lines) =
        (HashSet::new(), task.versions.iter().rev().flat_map(|version| version.handoff.lines()));
    lines.map(str::trim).filter(move |line| is_a_doubt(line) && said.insert(*line))
}

/// The reasons, on one line.
pub fn joined(reasons: &[Why]) -> String {
    reasons.iter().map(Why::to_string).collect::<Vec<_>>().join("; ")
}

impl fmt::Display for Why<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Grade(evidence) => write!(f, "{evidence}"),
            Self::Untested(path) => write!(f, "no test noticed a fault in {}", clip(path, 200)),
            Self::Accepted(kind) => write!(f, "its flag {kind} was accepted"),
            Self::Shortcut(kind) => write!(f, "it is flagged {kind}"),
            Self::Doubt => f.write_str("its developer has a doubt"),
            Self::KeptBoth(path) => {
                write!(f, "a conflict in {} was merged by keeping both sides", clip(path, 200))
            }
        }
    }
}
