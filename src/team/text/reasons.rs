//! Why a task has its status, a team is paused, or its gate is shut.

use std::fmt;

use crate::base::text::{clip, commas, count, some};
use crate::team::gate::Failure;
use crate::team::{Escalation, Fault, Obstacle, Pause, Reason, Task};

impl Reason {
    /// The reason on one line, in at most `chars`.
    pub fn clipped(&self, chars: usize) -> String {
        clip(&self.to_string(), chars)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Released { by } => write!(f, "released by {by}"),
            Self::OwnerExited { owner } => write!(f, "its owner, {owner}, has exited"),
            Self::Reassigned => f.write_str("it was reassigned"),
            Self::Amended => f.write_str("it was amended after it was submitted"),
            Self::Disputed { words } => write!(f, "its review is disputed: {words}"),
            Self::DependsOn { task } => write!(f, "it depends on {task}"),
            Self::Asked { words, options } => {
                f.write_str(words)?;
                for (option, number) in options.iter().zip(1..) {
                    write!(f, " ({number}) {option}")?;
                }
                Ok(())
            }
            Self::Waits { tasks, words } => {
                write!(f, "it waits for {}", commas(tasks))?;
                for words in words.iter() {
                    write!(f, ": {words}")?;
                }
                Ok(())
            }
            Self::CouncilRuled { words } => write!(f, "The Council ruled: {words}"),
            Self::Undone => f.write_str("it had landed, and was reverted"),
            Self::Ordered => f.write_str("it was given an order after it was submitted"),
            Self::Secret => f.write_str("sent back unreviewed, to take a secret out of its commits"),
            Self::MoreToReview => f.write_str("there is more work to review"),
            Self::FindingsBecameTasks => f.write_str("its findings became tasks"),
            Self::Rejected { score, threshold, .. } if score < threshold => {
                write!(f, "sent back by its reviewer, with a score of {score} where {threshold} is needed")
            }
            Self::Rejected { .. } => f.write_str("sent back by its reviewer"),
            Self::Routed { origin, finding } => write!(f, "a fault of the {origin}: {}", clip(finding, 200)),
            Self::RepeatedFinding { entries } => write!(f, "echo: a finding repeats {}", commas(entries)),
            Self::RepeatedSubmission => {
                f.write_str("echo: the rejected content was submitted again, with much the same handoff")
            }
            Self::TooManyLoops { loops, last } => {
                write!(f, "it was sent back {}", count(*loops as usize, "time"))?;
                for last in last.iter() {
                    write!(f, ", and last {last}")?;
                }
                Ok(())
            }
            Self::TooManyFixes { cycles, last } => {
                write!(
                    f,
                    "its phase has had {}, and then it was {last}",
                    count(*cycles as usize, "fix cycle")
                )
            }
            Self::Merged { is_whole: true } => f.write_str("its pull request was merged"),
            Self::Merged { .. } => f.write_str("its pull request was merged without its latest fix"),
            Self::Closed => f.write_str("its pull request was closed, and its work is not upstream"),
            Self::Held { fault: fault @ Fault::Feedback { .. } } => write!(f, "sent back: {fault}"),
            Self::Held { fault } => write!(f, "held at landing: {fault}"),
            Self::Unfit { fault: fault @ Fault::Conflict { .. } } => {
                write!(f, "sent back unreviewed, for {fault}")
            }
            Self::Unfit { fault } => write!(f, "sent back unreviewed, since with its change {fault}"),
            Self::Lost { target } => write!(f, "it had landed, and {target} no longer holds it"),
            Self::NoResult { duty, tries, last } => {
                write!(f, "its ship did not {} it in {tries} tries; last it {}", duty.verb(), last.line())
            }
            Self::OpenFlags { kinds, .. } => {
                write!(f, "it is flagged {}, and nobody has accepted that", commas(kinds))
            }
            Self::NoChange => f.write_str("it was done with no change"),
            Self::BeforeTheInspector { case } => {
                write!(f, "the inspector is to rule on a {}: {}", case.matter, clip(&case.claim, 200))
            }
            Self::InspectorRuled { verdict, evidence, sent_back } => {
                write!(
                    f,
                    "{}The inspector ruled, {verdict}: {evidence}",
                    if *sent_back { "sent back. " } else { "" }
                )
            }
            Self::InspectorEscalated { case, evidence } => {
                let case = case.as_ref().map(|case| format!("{} ({})", case.matter, clip(&case.claim, 300)));
                write!(f, "the inspector cannot settle a {}: {evidence}", case.unwrap_or_default())
            }
            Self::LowScore { score } => {
                write!(f, "Its score of {score} is too low for the team to end cleanly.")
            }
            Self::GateFailed { failures } => f.write_str(&gate_failures(failures)),
            Self::Explained { reason, words } => write!(f, "{reason}: {words}"),
            Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Asked { words } | Self::Words(words) => f.write_str(words),
            Self::Echo { task } => write!(f, "an echo in {task}"),
            Self::Dispatches { most } => write!(f, "its limit of {most} dispatches is reached"),
            Self::Tokens { most, used } => {
                write!(f, "its budget of {most} model tokens is spent: {used} were used")
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Incomplete { tasks } => write!(f, "not complete: {}", some(tasks, 10)),
            Self::BelowThreshold { tasks } => write!(f, "below their threshold: {}", some(tasks, 10)),
            Self::Unanswered { messages } => {
                let each: Vec<_> =
                    messages.iter().map(|(message, from)| format!("{message} from {from}")).collect();
                write!(f, "unanswered: {}", some(&each, 10))
            }
            Self::Stopped { tasks } => write!(f, "blocked or locked: {}", some(tasks, 10)),
            Self::AtLoopLimit { tasks } => write!(f, "at the loop limit: {}", some(tasks, 10)),
            Self::LowMean { mean, bar } => write!(f, "the mean score is {mean}, below {bar}"),
            Self::Words(words) => f.write_str(words),
        }
    }
}

/// `failures` on one line.
pub fn gate_failures(failures: &[Failure]) -> String {
    failures.iter().map(Failure::to_string).collect::<Vec<_>>().join("; ")
}

impl Task {
    /// Why it has its status, in words; nothing, if there is no more to say.
    pub fn why(&self) -> String {
        self.reason.as_ref().map(Reason::to_string).unwrap_or_default()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dependency(task, status) => write!(f, "it depends on {task}, which is {status}"),
            Self::Overlap(task, status) => {
                write!(f, "it touches the same files as {task}, which is {status}")
            }
        }
    }
}

impl fmt::Display for Escalation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Task(task) => write!(f, "{} is {}: {}", task.id(), task.status, clip(&task.why(), 300)),
            Self::Halt(halt) => f.write_str(&clip(&halt.to_string(), 300)),
        }
    }
}
