//! The places in a team, and what each is for.

use serde::{Deserialize, Serialize};

use crate::base::name::{is_plain, name, words};
use crate::unit::{Party, UnitId};

name!(
    /// A role and a number, such as `developer-1`.
    SeatName, "seat", "it looks like developer-1",
    |text| is_plain(text, 40)
);

words! {
    /// What a seat is for.
    Role { Developer = "developer", Reviewer = "reviewer", Tester = "tester", Inspector = "inspector" }
}

/// Tasks and team mail belong to the seat. Units come and go in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub name: SeatName,
    pub role: Role,
    pub unit: Option<Party>,
    /// Whether it may form a sub-team.
    pub manager: bool,
}

impl SeatName {
    pub(in crate::team) fn new(role: Role, number: usize) -> Self {
        Self(format!("{role}-{number}"))
    }
}

impl Seat {
    pub fn is_held_by(&self, unit: &UnitId) -> bool {
        self.unit.as_ref().is_some_and(|holder| holder.id == *unit)
    }

    /// Its holder's handle, or its own name while it is vacant.
    pub fn label(&self) -> &str {
        self.unit.as_ref().map_or(self.name.as_str(), |holder| holder.handle.as_str())
    }
}
