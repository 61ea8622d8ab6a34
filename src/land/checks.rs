//! Which checks must pass on a merged result.
//!
//! A task's own checks go on holding after it has landed, for as long as they pass on the target. Only a task that
//! depends on it may be meant to change what they check, and so only such a one may land though they fail.

use std::collections::HashSet;

use super::Hidden;
use crate::team::{Charter, Fault, Task, TaskId};

/// What must pass on one commit.
#[derive(Clone, Default)]
pub struct Checks {
    pub open: Vec<String>,
    pub hidden: Vec<Hidden>,
}

impl Checks {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.hidden.is_empty()
    }

    /// Adds those of `more` that it lacks.
    pub fn add(&mut self, more: &Checks) {
        fn extend<T: Clone + PartialEq>(own: &mut Vec<T>, more: &[T]) {
            for each in more {
                if !own.contains(each) {
                    own.push(each.clone());
                }
            }
        }
        extend(&mut self.open, &more.open);
        extend(&mut self.hidden, &more.hidden);
    }

    pub fn without(mut self, others: &Checks) -> Self {
        self.open.retain(|check| !others.open.contains(check));
        self.hidden.retain(|check| !others.hidden.contains(check));
        self
    }

    /// The one among them that `fault` says has failed, if any.
    pub fn failed_in(&self, fault: &Fault) -> Self {
        let is_open = |check: &&String| matches!(fault, Fault::Check { command, .. } if *command == crate::base::secrets::mask_text(check));
        Self {
            open: self.open.iter().filter(is_open).cloned().collect(),
            hidden: self.hidden.iter().filter(|check| check.failed_in(fault)).cloned().collect(),
        }
    }

    /// The checks of `tasks`, and of the tasks that landed before the run of `charter`, less those of a task that
    /// one of `foundations` is or depends on.
    pub fn kept<'t>(
        charter: &Charter,
        tasks: impl Iterator<Item = &'t Task>,
        foundations: &HashSet<TaskId>,
    ) -> Self {
        let own = tasks.filter(|task| !foundations.contains(task.id()));
        let own = own.map(|task| (task.id(), &task.spec.checks, &task.spec.hidden_checks));
        let earlier =
            charter.earlier.iter().filter(|task| !task.dependents.iter().any(|id| foundations.contains(id)));
        let mut kept = Self::default();
        for (id, open, hidden) in own.chain(earlier.map(|task| (&task.id, &task.checks, &task.hidden_checks)))
        {
            kept.add(&Self { open: open.clone(), hidden: Hidden::numbered(hidden, Some(id)) });
        }
        kept
    }
}
