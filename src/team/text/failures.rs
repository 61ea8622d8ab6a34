//! What went wrong with a turn, a commit or a whole run.

use std::fmt;

use crate::base::text::{clip, some};
use crate::team::budget::Overrun;
use crate::team::{Fault, Feedback, Halt, Notice, NoticeKind, TaskId, TurnFailure, TurnFailureKind};

impl TurnFailure {
    /// The cause, with the line of the log that says the most.
    pub fn line(&self) -> String {
        self.telling_line().map_or(self.why.to_string(), |line| format!("{}: {}", self.why, clip(line, 200)))
    }
}

impl fmt::Display for TurnFailureKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited { code: Some(code), duty } => {
                write!(f, "exited with code {code} and did not {}", duty.verb())
            }
            Self::Exited { code: None, duty } => write!(f, "died and did not {}", duty.verb()),
            Self::Limit { limit } => write!(f, "met {limit}"),
            Self::Protocol { fault } => fault.fmt(f),
            Self::Governor { seen } => write!(f, "was stopped by the governor, as {seen}"),
            Self::Overdue { deadline } => {
                write!(f, "passed its deadline of {}", humantime::format_duration(*deadline))
            }
            Self::Idle { nudges } => write!(f, "sat idle through {nudges} nudges"),
            Self::NotStarted { .. } => f.write_str("could not be started"),
            Self::Budget => f.write_str("was stopped, as the budget was spent"),
            Self::Stopped => f.write_str("was stopped by the Council"),
            Self::LeftChecks => f.write_str("left while its checks ran"),
            Self::HostLost { host } => write!(f, "was lost with {host}"),
            Self::DiskFull => f.write_str("met a full disk"),
            Self::CannotCommit => f.write_str("could not commit"),
            Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Check { command, ending, changed, receipt, ruling } => {
                write!(
                    f,
                    "the check `{}` {} (receipt {receipt})",
                    clip(command, 200),
                    ending.judged(ruling.as_ref(), changed)
                )
            }
            Self::Hidden { number, task, ending } => {
                let whose = task.as_ref().map_or("the plan", TaskId::as_str);
                write!(f, "hidden check {number} of {whose} {}", ending.outcome(&[]))
            }
            Self::Setup { command, ending } => {
                write!(f, "the setup command `{}` {}", clip(command, 200), ending.outcome(&[]))
            }
            Self::Checkout { said, .. } => write!(f, "no worktree could be checked out: {}", clip(said, 400)),
            Self::Commit { said, .. } => write!(f, "no commit could be made: {}", clip(said, 400)),
            Self::Message { subject, said } => write!(
                f,
                "no commit could be made: {}. If the commit-msg hook refuses \"{}\", set `land.message` to a subject that it accepts",
                clip(said, 400),
                clip(subject, 100)
            ),
            Self::HookEdits { files } => {
                write!(f, "a commit hook changed what was reviewed: {}", some(files, 20))
            }
            Self::Conflict { files } => write!(f, "conflicts in {}", some(files, 20)),
            Self::Carries { task, commit } => write!(
                f,
                "it holds {}, a commit of {task} that has not passed review; rebase it out",
                commit.short()
            ),
            Self::Feedback { feedback, .. } => {
                let mut each: Vec<_> = feedback.iter().map(Feedback::to_string).collect();
                each.dedup();
                write!(f, "on its pull request, {}", some(&each, 5))
            }
            Self::Unmergeable { said: words } | Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TargetFails { fault: fault @ Fault::Message { .. }, .. } => fault.fmt(f),
            Self::TargetFails { target, fault } => {
                write!(f, "the checks fail on {target} even without this work: {fault}")
            }
            Self::Hung { fault } => fault.fmt(f),
            Self::CheckedOut { target, root, said } => write!(
                f,
                "{target} is checked out at {}, and git would not update it: {}",
                root.display(),
                clip(said, 400)
            ),
            Self::TargetKeepsMoving { target, times } => {
                write!(f, "{target} moved during the checks {times} times in a row")
            }
            Self::Starts { task, last } => {
                write!(f, "the ship of {task} {}: {}", last.why, clip(&last.log, 400))
            }
            Self::Unreviewed { target, commits } => {
                let each = commits.iter().map(|each| format!("{} (from {})", each.commit.short(), each.task));
                write!(
                    f,
                    "{target} has gained work that has not passed review: {}",
                    some(&each.collect::<Vec<_>>(), 10)
                )
            }
            Self::Lost { target, tasks } => {
                write!(f, "{target} no longer holds {}, which had landed", some(tasks, 10))
            }
            Self::Error { said: words } | Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Feedback {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed { checks, .. } => write!(f, "CI failed ({})", some(checks, 5)),
            Self::Conflict { .. } => f.write_str("it conflicts with its base"),
            Self::Clash { .. } => f.write_str("the checks fail together with what has been merged since"),
            Self::Remark { by, .. } => write!(f, "{} commented", clip(by, 40)),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.kind {
            NoticeKind::Optional => "fails, and is not required",
            NoticeKind::FailsOnBase => "fails, as it does on the base branch",
            NoticeKind::Cancelled => "was cancelled, or ran out of time",
            NoticeKind::NotStarted => "could not start",
            NoticeKind::AwaitsApproval => "waits for somebody's approval",
        };
        write!(f, "CI's check {} {what}", self.check)
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usd { most, used } => {
                let digits = if *most < 0.01 { 4 } else { 2 };
                write!(f, "budget of ${most:.digits$} is spent: ${used:.digits$} were used")
            }
            Self::Tokens { most, used } => {
                write!(f, "budget of {most} model tokens is spent: {used} were used")
            }
            Self::Time { most, .. } => write!(f, "budget of {} is spent", humantime::format_duration(*most)),
        }
    }
}
