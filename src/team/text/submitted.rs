//! What was submitted, in plain words: for whoever judges it, builds on it, or answers for its flags.

use std::fmt;

use crate::base::text::{clip, count, some};
use crate::flags::{ChangeSummary, Listed};
use crate::git::Commit;
use crate::mail::fence::fenced;
use crate::team::{Raised, Resolution, Resolved, Status, Task, Team, Version};

/// How a review is to be made.
pub const PASSES: &str = "\
Make three passes over the full diff:
1. Criteria. For each, find the lines that meet it, and the test that would fail without them.
2. Faults. Look for the input, the order or the failure that breaks it. Read each flag, each changed test, and each line at which no test fails.
3. What was left out. Look for the caller, the error path, the test or the document that should have changed too.";

/// How much of another handoff than the latest is quoted, and of how many.
const QUOTED: (usize, usize) = (4000, 30);

/// What was submitted for a task; for the final review, for all of them.
pub fn work(team: &Team, task: &Task) -> String {
    if task.id().is_final() {
        let each = |task: &Task| {
            let size = task.change_summary().map(totals).unwrap_or_default();
            let mut lines = vec![format!("{}: {}", task.id(), clip(&task.spec.title, 200))];
            lines.push(format!("{}: {size}", pinned(task)?));
            lines.extend(
                task.spec
                    .criteria
                    .iter()
                    .take(20)
                    .map(|criterion| format!("Criterion: {}", clip(criterion, 300))),
            );
            lines.extend(super::card::ruling(task).map(|ruling| clip(&ruling, 1000)));
            let summaries = task.versions.iter().rev().take(3).rev();
            lines.extend(
                summaries.map(|each| format!("Its developer's summary: {}", clip(&each.handoff, 600))),
            );
            lines.extend(task.evidence().map(|evidence| format!("Evidence: {evidence}")));
            lines.extend(flags(task));
            lines.extend(task.resolved.iter().map(ToString::to_string));
            Some(lines.join("\n  "))
        };
        let (done, others): (Vec<&Task>, Vec<&Task>) =
            team.work().partition(|task| task.status == Status::Complete);
        let others: Vec<_> = others.into_iter().map(Task::id).collect();
        let left_out = (!others.is_empty())
            .then(|| format!("Not done, and no part of this review: {}", some(&others, 30)));
        return done.into_iter().filter_map(each).take(200).chain(left_out).collect::<Vec<_>>().join("\n");
    }
    let Some(work) = &task.submission else { return String::new() };
    let receipts = work
        .proofs
        .iter()
        .map(|proof| format!("Receipt {}: `{}` {}", proof.receipt, clip(&proof.command, 200), proof.outcome));
    let earlier = task.versions.iter().rev().skip(1).take(QUOTED.1).rev();
    let earlier =
        earlier.map(|version| format!("Earlier handoff, at {}:\n{}", version.commit.short(), quote(version)));
    let handoff = format!("Handoff:\n{}", fenced(&work.handoff).trim_end());
    pinned(task)
        .into_iter()
        .chain(receipts)
        .chain(change(task))
        .chain(evidence(task))
        .chain(task.tests_first.iter().map(|tests| format!("It {tests}.")))
        .chain(earlier)
        .chain([handoff])
        .collect::<Vec<_>>()
        .join("\n")
}

/// What was submitted for a task that has passed review before. `passed` is that work, on the same base.
pub fn since_pass(task: &Task, passed: Option<&Commit>) -> String {
    let Some((passed, work)) = passed.zip(task.submission.as_ref()) else { return String::new() };
    let what = format!(
        "An earlier version passed review, and could not land. Review only what has changed since: git diff {} {}\n\
         See that it keeps both this task's work and what had landed. This worktree holds the new commit.",
        passed.short(),
        work.commit.short()
    );
    let handoff = format!("Handoff:\n{}", fenced(&work.handoff).trim_end());
    pinned(task)
        .into_iter()
        .chain([what])
        .chain(flags(task))
        .chain(evidence(task))
        .chain([handoff])
        .collect::<Vec<_>>()
        .join("\n")
}

/// A line for each flag of `task`.
pub fn flags(task: &Task) -> Vec<String> {
    let pending = task.is_untried().then(|| {
        "The dispatcher has extra check runs to make, which grade it and may raise a flag.".to_owned()
    });
    task.flags().map(|raised| raised.to_string()).chain(pending).collect()
}

/// The grade of `task`, and a line for each fault that went unnoticed.
fn evidence(task: &Task) -> Vec<String> {
    let Some(evidence) = task.evidence() else { return Vec::new() };
    let unnoticed = evidence.unnoticed.iter().map(|fault| format!("  {fault}"));
    [format!("Evidence: {evidence}.")].into_iter().chain(unnoticed).collect()
}

/// What the Council needs in order to accept the flags of `task`, or not.
pub fn for_acceptance(team: &Team, task: &Task) -> String {
    let title = format!("{}: {}", task.id(), clip(&task.spec.title, 300));
    let failures = task.assignments.iter().filter_map(super::card::failure);
    [title, work(team, task)].into_iter().chain(failures).collect::<Vec<_>>().join("\n")
}

impl std::fmt::Display for Resolved {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let how = match self.how {
            Resolution::KeptBoth => "keeping both sides' lines",
            Resolution::Relocked => "making that file again",
        };
        write!(f, "Its conflict in {} was merged by {how}", self.path)
    }
}

/// The handoffs of the tasks that `task` builds on.
pub fn foundations(team: &Team, task: &Task) -> Vec<String> {
    let built_on = task.spec.depends_on.iter().filter_map(|id| team.task(id));
    let handoffs = built_on.filter(|other| other.status.has_passed()).take(QUOTED.1).map(|other| {
        let quotes = other.versions.iter().take(QUOTED.1).map(quote).collect::<Vec<_>>().join("\n");
        let caution = if other.status == Status::Complete {
            ""
        } else {
            "\nThat has yet to land, and your work will be moved over when it has. Do not merge the target meanwhile."
        };
        format!(
            "It builds on {} ({}), whose developer wrote:\n{quotes}{caution}",
            other.id(),
            clip(&other.spec.title, 200)
        )
    });
    handoffs.collect()
}

fn pinned(task: &Task) -> Option<String> {
    let work = task.submission.as_ref()?;
    let branch = work.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
    Some(format!("{} is commit {}{branch}, by {}", task.id(), work.commit, work.by.handle))
}

/// The diffstat, the command for the full diff, and the flags.
fn change(task: &Task) -> Vec<String> {
    let Some((change_summary, work)) = task.change_summary().zip(task.submission.as_ref()) else {
        return Vec::new();
    };
    let line = |Listed { path, lines, defining }: &Listed| {
        let size = lines.map_or("binary".to_owned(), |(added, removed)| format!("+{added} -{removed}"));
        format!("  {} | {size}{}", clip(path, 200), if *defining { " (defines the checks)" } else { "" })
    };
    let more = change_summary.files.saturating_sub(change_summary.listed.len());
    let more = (more > 0).then(|| format!("  and {more} more"));
    let diff = format!("The full diff: git diff {} {}", change_summary.base.short(), work.commit.short());
    let stat = [totals(change_summary) + ":"]
        .into_iter()
        .chain(change_summary.listed.iter().map(line))
        .chain(more)
        .chain([diff]);
    stat.filter(|_| change_summary.files > 0).chain(flags(task)).collect()
}

fn totals(change_summary: &ChangeSummary) -> String {
    format!(
        "{} changed, +{} -{}",
        count(change_summary.files, "file"),
        change_summary.lines.0,
        change_summary.lines.1
    )
}

/// The start of a version's handoff, fenced.
pub fn quote(version: &Version) -> String {
    let (text, most) = (&version.handoff, QUOTED.0);
    let cut = if text.len() > most { "…" } else { "" };
    fenced(&format!("{}{cut}", &text[..text.floor_char_boundary(most)])).trim_end().to_owned()
}

impl fmt::Display for Raised<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let state = if self.is_open() { " (must be accepted)" } else { "" };
        write!(f, "Flag {}{state}, {}.", self.number, self.flag)?;
        if let Some(remedy) = self.flag.remedy().filter(|_| self.is_open()) {
            write!(f, " For its developer: {remedy}")?;
        }
        if let Some(word) = &self.accepted {
            write!(f, " Accepted by {}: {}", word.by.handle, clip(&word.reason, 1000))?;
        }
        Ok(())
    }
}
