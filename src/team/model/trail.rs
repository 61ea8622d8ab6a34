//! The decision trail: what went wrong, and what to avoid. It is only ever appended to.

use serde::{Deserialize, Serialize};

use super::findings::Origin;
use super::{TaskId, Team};
use crate::base::name::words;
use crate::base::time::Time;

words! {
    /// What caused an entry.
    Trigger { Review = "review", Echo = "echo", Gate = "gate", Landing = "landing", Inspection = "inspection", Note = "note", Resolution = "resolution" }
}

/// One thing that went wrong, or was put right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrailEntry {
    /// `DT-0001`, and so on.
    pub id: String,
    pub task: Option<TaskId>,
    pub trigger: Trigger,
    pub origin: Option<Origin>,
    pub routed_to: Option<String>,
    pub wrong: String,
    pub avoid: Option<String>,
    pub evidence_hash: Option<String>,
    /// Whether the evidence is a tool's output, in which the same lines mean the same fault.
    pub from_tool: bool,
    #[serde(rename = "loop")]
    pub round: u32,
    /// The entries that this one closes.
    pub resolves: Vec<String>,
    pub at: Time,
}

impl TrailEntry {
    /// The entry that comes after `before` others.
    pub(in crate::team) fn new(
        before: usize,
        task: Option<&TaskId>,
        trigger: Trigger,
        wrong: String,
        at: Time,
    ) -> Self {
        Self {
            id: format!("DT-{:04}", before + 1),
            task: task.cloned(),
            trigger,
            origin: None,
            routed_to: None,
            wrong,
            avoid: None,
            evidence_hash: None,
            from_tool: false,
            round: 0,
            resolves: Vec::new(),
            at,
        }
    }
}

impl Team {
    /// Whether a review's finding of this origin is open against `task`.
    pub fn is_routed(&self, task: &super::Task, origin: Origin) -> bool {
        let routed = |entry: &&TrailEntry| entry.origin == Some(origin) && entry.trigger == Trigger::Review;
        self.open_trail(Some(task.id())).iter().any(routed)
    }

    /// The entries that nothing has resolved: of one task, or of all.
    pub fn open_trail(&self, task: Option<&TaskId>) -> Vec<&TrailEntry> {
        let closed: std::collections::HashSet<&String> =
            self.trail.iter().flat_map(|entry| &entry.resolves).collect();
        let open = |entry: &&TrailEntry| entry.trigger != Trigger::Resolution && !closed.contains(&entry.id);
        self.trail.iter().filter(open).filter(|entry| task.is_none() || entry.task.as_ref() == task).collect()
    }
}
