//! The models and numbers of seats that were chosen on the command line, over those of a plan or the settings.

use serde::{Deserialize, Serialize};

use super::Role;

/// Of two choices for one role, the later counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Staffing {
    /// With no role, a model is for every role that uses the developer's harness.
    pub models: Vec<(Option<Role>, String)>,
    pub seats: Vec<(Role, usize)>,
}

impl Staffing {
    /// Whether nothing was chosen.
    pub fn is_empty(&self) -> bool {
        self.models.is_empty() && self.seats.is_empty()
    }

    /// These choices, and then the `later` ones.
    pub fn then(&self, later: &Self) -> Self {
        Self {
            models: [&self.models[..], &later.models].concat(),
            seats: [&self.seats[..], &later.seats].concat(),
        }
    }

    /// The model that was chosen for `role`. One that names the role comes first.
    pub fn model(&self, role: Role, has_developers_harness: bool) -> Option<&str> {
        let chosen_for = |whom: Option<Role>| self.models.iter().rfind(|(each, _)| *each == whom);
        let chosen = chosen_for(Some(role)).or(chosen_for(None).filter(|_| has_developers_harness));
        chosen.map(|(_, model)| model.as_str())
    }

    /// How many seats were chosen for `role`.
    pub fn seats(&self, role: Role) -> Option<usize> {
        self.seats.iter().rfind(|(each, _)| *each == role).map(|(_, count)| *count)
    }
}
