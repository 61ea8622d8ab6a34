//! The Council's view of the fleet.

pub mod missions;
