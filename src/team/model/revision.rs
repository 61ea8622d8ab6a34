//! The parts of a charter that an edited plan changes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::{Charter, EarlierTask, RoleConfig, Seat, Team};
use crate::base::host::Host;
use crate::base::text::commas;

/// What those parts are from now on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub deadline: Option<Duration>,
    pub budget: Option<Budget>,
    #[serde(rename = "crews")]
    pub role_configs: Vec<RoleConfig>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    /// The seats that are added.
    pub seats: Vec<Seat>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub hidden_checks: Vec<String>,
    pub contracts: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<EarlierTask>,
}

impl Revision {
    /// One that would leave `charter` as it is.
    pub fn of(charter: &Charter) -> Self {
        let Charter {
            deadline,
            budget,
            role_configs,
            hosts,
            setup,
            checks,
            hidden_checks,
            contracts,
            instructions,
            earlier,
            ..
        } = charter.clone();
        Self {
            deadline,
            budget,
            role_configs,
            hosts,
            seats: Vec::new(),
            setup,
            checks,
            hidden_checks,
            contracts,
            instructions,
            earlier,
        }
    }

    /// The keys of a plan in which this differs from `charter`.
    pub fn differences(&self, charter: &Charter) -> String {
        let keys = [
            ("deadline", self.deadline != charter.deadline),
            ("budget", self.budget != charter.budget),
            ("roles", self.role_configs != charter.role_configs || !self.seats.is_empty()),
            ("hosts", self.hosts != charter.hosts),
            ("setup", self.setup != charter.setup),
            ("checks", self.checks != charter.checks),
            ("hidden_checks", self.hidden_checks != charter.hidden_checks),
            ("contracts", self.contracts != charter.contracts),
            ("instructions", self.instructions != charter.instructions),
        ];
        commas(keys.into_iter().filter(|(_, differs)| *differs).map(|(key, _)| key))
    }
}

impl Team {
    pub(super) fn revise(&mut self, revision: Revision) {
        let Revision {
            deadline,
            budget,
            role_configs,
            hosts,
            seats,
            setup,
            checks,
            hidden_checks,
            contracts,
            instructions,
            earlier,
        } = revision;
        if role_configs != self.charter.role_configs {
            // Its ranks were those of another list.
            for assignment in self.assignments_mut(|assignment| !assignment.exhausted.is_empty()) {
                assignment.exhausted.clear();
            }
        }
        self.charter = Charter {
            deadline,
            budget,
            role_configs,
            hosts,
            setup,
            checks,
            hidden_checks,
            contracts,
            instructions,
            earlier,
            ..self.charter.clone()
        };
        self.seats.extend(seats);
    }
}
