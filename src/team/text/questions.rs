//! How each question is put to the Council.

use std::fmt;

use super::{card, submitted};
use crate::base::text::{clip, some};
use crate::team::{Answer, Concern, Halt, Question, QuestionKind, Team};

impl Question<'_> {
    /// What has happened, and on a second line what is asked.
    pub fn wording(&self) -> String {
        match self.kind {
            QuestionKind::Stuck(task) => {
                let why = task.why();
                let stop = if why.ends_with(['.', '?', '!']) { "" } else { "." };
                format!("{} is {}: {why}{stop}\nHow should it go on?", task.id(), task.status)
            }
            QuestionKind::Flags(task) => {
                format!("{} is {}: {}.\nMay it go on as it is?", task.id(), task.status, task.why())
            }
            QuestionKind::Halt(halt @ Halt::Unreviewed { .. }, _) => format!(
                "The run has stopped: {halt}\nApprove to keep that and go on, or take it off the branch and resume."
            ),
            QuestionKind::Halt(halt @ Halt::Lost { .. }, _) => {
                format!(
                    "The run has stopped: {halt}\nApprove to land that again. Use `fleet cancel TASK` on any that you meant to drop."
                )
            }
            QuestionKind::Halt(halt @ Halt::Starts { .. }, _) => {
                format!("No ship can work: {halt}\nApprove once that is fixed.")
            }
            QuestionKind::Halt(halt, _) => {
                format!("Nothing can land: {halt}\nApprove once that is fixed.")
            }
            QuestionKind::Concern(_, concern) => format!("{concern}.\n{}", remedy(concern)),
        }
    }

    /// What a person needs to read in order to answer.
    pub fn evidence(&self, team: &Team) -> Option<String> {
        match self.kind {
            QuestionKind::Stuck(task) => Some(card::evidence(team, task)),
            QuestionKind::Flags(task) => Some(submitted::for_acceptance(team, task)),
            QuestionKind::Halt(_, log) => Some(log.to_owned()),
            QuestionKind::Concern(_, Concern::Edited { .. } | Concern::Unreadable { .. }) => None,
            QuestionKind::Concern(_, concern) => {
                let on_it = team.assignments().map(|(_, assignment)| assignment).filter(|assignment| {
                    assignment.runner().map(|runner| runner.name.as_str()) == concern.runner()
                });
                Some(on_it.max_by_key(|assignment| assignment.since)?.failure.as_ref()?.log.clone())
            }
        }
    }

    /// The command that answers it, with what each of its flags does.
    pub fn command(&self) -> String {
        let flags = match self.kind {
            QuestionKind::Stuck(task) if task.options().is_empty() => {
                "--answer TEXT | --approve (retry) | --deny (drop)"
            }
            QuestionKind::Stuck(_) => "--answer NUMBER | --answer TEXT | --deny (drop)",
            QuestionKind::Flags(_) => {
                "--approve (accept the flags) | --answer TEXT (send it back) | --deny (drop)"
            }
            QuestionKind::Halt(..) => "--approve",
            QuestionKind::Concern(..) if self.task.is_some() => "--approve | --deny (drop)",
            QuestionKind::Concern(..) => "--approve | --deny (end the run)",
        };
        format!("fleet decide {} {flags}", self.id)
    }
}

fn remedy(concern: &Concern) -> &'static str {
    match concern {
        Concern::Account { .. } => "Approve once that is fixed.",
        Concern::Edited { .. } => {
            "Commit or stash those. It then lands by itself, or when the run is resumed."
        }
        Concern::Unreadable { .. } => "See that `gh pr view` works for it. The run goes on once it does.",
        Concern::Budget { .. } => "Approve to allow the same amount again.",
        Concern::NoHost { .. } => {
            "`fleet hosts` says why. The run goes on once one is back, or when it is resumed with others."
        }
        Concern::Unpriced { .. } => {
            "Give it `prices` if it counts tokens. Approve to go on, with or without them."
        }
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Account { runner, limit } => write!(f, "`{}` has met {limit}", clip(runner, 200)),
            Self::Budget { task: Some(task), overrun, .. } => write!(f, "{task}'s {overrun}"),
            Self::Budget { overrun, .. } => write!(f, "The run's {overrun}"),
            Self::Edited { task, root, files } => {
                write!(
                    f,
                    "{task} cannot land over your uncommitted changes in {}: {}",
                    root.display(),
                    some(files, 10)
                )
            }
            Self::Unreadable { task, said } => {
                write!(f, "The pull request of {task} cannot be read: {}", clip(said, 400))
            }
            Self::NoHost { role } => write!(f, "No host of the {role} role can be reached"),
            Self::Unpriced { runner } => {
                write!(f, "`{}` reports no cost, so the budget cannot count it", clip(runner, 200))
            }
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Approve => "Approved.",
            Self::Deny => "Denied.",
            Self::Words(words) => words,
        })
    }
}
