//! What the dispatcher should do next, given the team and what can be seen of its ships. This is pure.

mod agenda;
mod budget;
mod next;
mod observations;
mod order;
mod places;
mod runners;
mod ships;

pub use agenda::{Action, Agenda};
pub use next::next;
pub use observations::{DeliveryState, Edit, Observations, Timeouts};
pub use order::named_paths;

#[cfg(test)]
mod tests;
